// Jumps out of several loops at once, with values that were made inside them.
//@ run find 4
//@   out int 0 123 444 -1
//@   in int 0 38 124 125
//@   value int 5
kernel void find(global int *out, global const int *wanted, int n)
{
    int me = get_global_id(0), found;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) {
                found = 100 * i + 10 * j + k;
                if ((i * n + j) * n + k == wanted[me]) goto hit;
            }
    found = -1;
hit:
    out[me] = found;
}

// The inner loop continues the outer one: a row counts only if it has no zero.
//@ run full_rows 1
//@   out int 21
//@   in int 1 2 3  1 0 9  4 5 6  0 7 7
//@   value int 4
//@   value int 3
kernel void full_rows(global int *out, global const int *cells, int rows, int columns)
{
    int total = 0;
    for (int row = 0; row < rows; row++) {
        int sum = 0;
        for (int column = 0; column < columns; column++) {
            if (!cells[row * columns + column]) goto next;
            sum += cells[row * columns + column];
        }
        total += sum;
    next:;
    }
    *out = total;
}

// Phis that swap must all read their old values.
//@ run swap 3
//@   out int 12 21 12
kernel void swap(global int *out)
{
    int a = 1, b = 2;
    for (int i = 0; i < get_global_id(0); i++) {
        int old = a;
        a = b;
        b = old;
    }
    out[get_global_id(0)] = 10 * a + b;
}
