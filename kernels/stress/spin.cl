// Takes a while, so that a command which doesn't wait for it shows.
kernel void spin(global uint *a, uint k)
{
    size_t i = get_global_id(0);
    uint x = a[i];
    for (uint iteration = 0; iteration <= k % 1024; iteration++)
        x = x * 1664525 + iteration;
    a[i] = x;
}
