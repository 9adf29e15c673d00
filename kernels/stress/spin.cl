// Takes a while, so that a command which doesn't wait for it shows.
kernel void spin(global uint *a, uint k)
{
    size_t i = get_global_id(0);
    uint x = a[i];
    for (uint lap = 0; lap <= k % 1024; lap++)
        x = x * 1664525 + lap;
    a[i] = x;
}
