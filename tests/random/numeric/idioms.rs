//! Expressions that optimisers know by their shape, and replace with an instruction or a constant. Chance seldom makes
//! them, since each uses one value twice.
//!
//! They are in prefix notation. `a` and `b` are the operands, and `k` is any constant. `wide` casts to a type of twice
//! the width, and `own` back. `MIN`, `MAX` and `BITS` describe the operands' type.

pub const ON_INTEGERS: &[&str] = &[
    // Sums and differences that saturate.
    "? > a b - a b 0",
    "? < a b 0 - a b",
    "- max a b b",
    "- ? > a b a b b",
    "- ? > a 8 a 8 8",
    "? == a 0 0 - a 1",
    "? == a MAX MAX + a 1",
    "+ a own != a MAX",
    "- a own != a 0",
    "- a min a b",
    "? < + a b a MAX + a b",
    "? > a - MAX b MAX + a b",
    "+ min a ~ b b",
    "own min max + wide a wide b wide MIN wide MAX",
    "own min max - wide a wide b wide MIN wide MAX",
    // Extremes and magnitudes.
    "? < a b a b",
    "? < a 0 - 0 a a",
    "? > a b - a b - b a",
    "min max a k k",
    // Rotations, and the exchange of bytes.
    "| << a b >> a - BITS b",
    "| << a 8 >> a - BITS 8",
    "| << & a 255 8 & >> a 8 255",
    "| << & >> a 16 255 8 & >> >> a 16 8 255",
    "+ * % a 256 256 % / a 256 256",
    "| << & a 255 b >> & a 255 - 8 b",
    "| & << a 4 240 & >> a 4 15",
    "popcount & a 255",
    "clz & a 65535",
    // Products, means and overflow, by way of a wider type.
    "own >> * wide a wide b wide BITS",
    "own >> + + wide a wide b wide 1 wide 1",
    "own >> + wide a wide b wide BITS",
    "own != wide * a b * wide a wide b",
    // One bit as a factor or a mask.
    "* & a 1 b",
    "* % a 2 k",
    "& - 0 & a 1 b",
    "* >> & a 8 3 b",
    "& >> << a - BITS 1 - BITS 1 b",
    "* - a * / a 2 2 b",
    "& - & a 1 1 b",
    // Remainders, multiples and fields.
    "- a * / a b b",
    "% + % a b b b",
    "/ - + a b 1 b",
    "own == % a k 0",
    "& >> a k - << 1 b 1",
    "& a - a 1",
];

pub const ON_REALS: &[&str] = &[
    // Each is an identity, but for NaNs, infinities or the sign of zero.
    "+ a 0",
    "- 0 a",
    "- a a",
    "* a 0",
    "- + a b b",
    "+ + a k k",
    "* * a k k",
    "own == a a",
    "own >= fabs a 0",
    "own > fabs a k",
    "own >= * a a 0",
    "own <= a MAX",
    "own < - a b 0",
    "? < a b a b",
    "? > a b a b",
    "? >= a 0 a 0",
    "? < a 0 - 0 a a",
    "fmin fmax a 0 1",
    "fmax fabs a k",
    "fmin fmax a k k",
    "own < ? > b 0 fabs a fabs b k",
    "- a floor a",
    "own * wide a wide b",
    "own + * wide a wide b wide a",
];
