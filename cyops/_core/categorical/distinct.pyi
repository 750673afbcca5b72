# Only other extensions use this one, through its .pxd.
