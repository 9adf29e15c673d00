//@ error :3:39: error: use of undeclared identifier 'missing'

kernel void k(global int *out) { *out=missing; }
