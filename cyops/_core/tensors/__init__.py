"""What `cyops.torch` needs of C: arrays over a tensor's memory, and a dtype for bfloat16."""
