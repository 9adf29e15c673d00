//@ error kernel 'k' needs more than 512 KiB of private memory
kernel void k(global int *out)
{
    int huge[1 << 28];
    huge[out[0]] = 1;
    out[0] = huge[out[1]];
}
