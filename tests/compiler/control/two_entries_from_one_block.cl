// Each block of the loop is an entry, and leads to both others. So one has an edge to the block that becomes the header
// and an edge to an entry that doesn't, each with its own values.

//@ run triangle 8
//@   out uint 1594687 18604687 14470312 3720937 23920312 31834687 20730937 217054687
kernel void triangle(global uint *out)
{
    uint id = get_global_id(0), value = id, steps = 0;
    if (id % 3 == 1)
        goto b;
    if (id % 3 == 2)
        goto c;
a:
    out[id] = value = value * 3 + 1;
    if (++steps > 9)
        return;
    if (!(value & 8))
        goto c;
b:
    out[id] = value = value * 5 + 2;
    steps++;
    if (value & 8)
        goto a;
c:
    out[id] = value = value * 7 + 3;
    steps++;
    if (value & 8)
        goto a;
    goto b;
}
