// Fills 16 places that are spread over an array of WORDS, and adds two of them up. The indices come from memory, so the
// array can't shrink.
kernel void spread(global uint *numbers)
{
    uint array[WORDS], i = get_global_id(0), number = numbers[i];
    for (uint k = 0; k < 16; k++)
        array[(k + number) % 16 * (WORDS / 16) + i % (WORDS / 16)] = i * 16 + k;
    numbers[i] = array[number / 16 % 16 * (WORDS / 16) + i % (WORDS / 16)] + array[WORDS / 16 * 15 + i % (WORDS / 16)];
}
