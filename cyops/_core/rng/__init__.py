"""Seeds, the bit generator, and the alias table that both kinds of sampler use."""
