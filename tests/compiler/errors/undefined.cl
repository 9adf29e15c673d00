//@ error :3:41: error: function 'elsewhere' is called but never defined
int elsewhere(int);
kernel void k(global int *out) { *out = elsewhere(*out); }
