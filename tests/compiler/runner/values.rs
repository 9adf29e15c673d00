//! Lists of typed values with ranges and repeats, as in `int 0..4 (7 _)*2 float ulp 2 0.5`.

use std::iter::Peekable;

/// What a value that the test leaves open starts as.
pub const FILLER: u8 = 0xcd;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug)]
struct Type {
    kind: Kind,
    bytes: usize,
}

impl Type {
    fn named(name: &str) -> Option<Self> {
        let (kind, bytes) = match name {
            "char" => (Kind::Signed, 1),
            "uchar" => (Kind::Unsigned, 1),
            "short" => (Kind::Signed, 2),
            "ushort" => (Kind::Unsigned, 2),
            "int" => (Kind::Signed, 4),
            "uint" => (Kind::Unsigned, 4),
            "long" => (Kind::Signed, 8),
            "ulong" => (Kind::Unsigned, 8),
            "float" => (Kind::Float, 4),
            "double" => (Kind::Float, 8),
            _ => return None,
        };
        Some(Self { kind, bytes })
    }

    /// Hexadecimal gives the bits of any type.
    fn parse(self, word: &str) -> Option<u64> {
        if let Some(digits) = word.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().filter(|bits| *bits <= self.mask());
        }
        match (self.kind, self.bytes) {
            (Kind::Float, 4) => word.parse().ok().map(|value: f32| value.to_bits().into()),
            (Kind::Float, _) => word.parse().ok().map(f64::to_bits),
            _ => {
                let value: i128 = word.parse().ok()?;
                Some(value as u64 & self.mask()).filter(|bits| self.integer(*bits) == value)
            }
        }
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes)
    }

    fn integer(self, bits: u64) -> i128 {
        let negative = self.kind == Kind::Signed && bits > self.mask() / 2;
        i128::from(bits) - if negative { i128::from(self.mask()) + 1 } else { 0 }
    }

    fn float(self, bits: u64) -> f64 {
        if self.bytes == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    fn show(self, bits: u64) -> String {
        match self.kind {
            Kind::Float => format!("{:?} ({bits:#x})", self.float(bits)),
            _ => format!("{} ({bits:#x})", self.integer(bits)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    of: Type,
    /// `None` for `_`.
    bits: Option<u64>,
    ulps: u64,
}

impl Value {
    fn accepts(&self, got: u64) -> bool {
        let Some(wanted) = self.bits else { return true };
        let both_nan = self.of.kind == Kind::Float && self.of.float(wanted).is_nan() && self.of.float(got).is_nan();
        both_nan || wanted.abs_diff(got) <= self.ulps
    }
}

pub fn to_bytes(values: &[Value]) -> Vec<u8> {
    let bytes = |value: &Value| value.bits.map_or([FILLER; 8], u64::to_le_bytes).into_iter().take(value.of.bytes);
    values.iter().flat_map(bytes).collect()
}

/// A line for each value that `bytes` doesn't match.
pub fn differences(values: &[Value], mut bytes: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, value) in values.iter().enumerate() {
        let mut got = [0; 8];
        got[..value.of.bytes].copy_from_slice(bytes.split_off(..value.of.bytes).unwrap());
        let got = u64::from_le_bytes(got);
        if let Some(wanted) = value.bits.filter(|_| !value.accepts(got)) {
            lines.push(format!("value {index} is {}, not {}", value.of.show(got), value.of.show(wanted)));
        }
    }
    lines
}

/// Reads lists one after another. The type and the tolerance last until they are changed.
#[derive(Default)]
pub struct Reader {
    of: Option<Type>,
    ulps: u64,
}

impl Reader {
    pub fn read(&mut self, text: &str) -> Result<Vec<Value>, String> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ").replace('*', " * ");
        let mut words = spaced.split_whitespace().peekable();
        let values = self.list(&mut words)?;
        match words.next() {
            Some(word) => Err(format!("unexpected `{word}`")),
            None if values.is_empty() => Err("no values".into()),
            None => Ok(values),
        }
    }

    fn list<'a>(&mut self, words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Vec<Value>, String> {
        let count = |word: Option<&str>| word.and_then(|word| word.parse().ok()).ok_or("a count is missing");
        let mut values = Vec::new();
        while let Some(word) = words.next_if(|word| *word != ")") {
            if let Some(of) = Type::named(word) {
                (self.of, self.ulps) = (Some(of), 0);
            } else if word == "ulp" {
                self.ulps = count(words.next())? as u64;
            } else {
                let item = if word == "(" {
                    let inner = self.list(words)?;
                    words.next().ok_or("`)` is missing")?;
                    inner
                } else {
                    self.item(word)?
                };
                let repeats: usize = if words.next_if_eq(&"*").is_some() { count(words.next())? } else { 1 };
                values.extend(item.repeat(repeats));
            }
        }
        Ok(values)
    }

    fn item(&self, word: &str) -> Result<Vec<Value>, String> {
        let of = self.of.ok_or_else(|| format!("`{word}` isn't a type"))?;
        let value = |bits| Value { of, bits, ulps: self.ulps };
        let number = |word: &str| {
            of.parse(word).map(|bits| value(Some(bits))).ok_or_else(|| format!("`{word}` isn't a value of its type"))
        };
        match word.split_once("..") {
            _ if word == "_" => Ok(vec![value(None)]),
            None => Ok(vec![number(word)?]),
            Some((start, rest)) => {
                let (end, step) = rest.split_once(':').unwrap_or((rest, "1"));
                let [Ok(start), Ok(end), Ok(step @ (..=-1 | 1..))] = [start, end, step].map(str::parse::<i128>) else {
                    return Err(format!("`{word}` isn't a range of whole numbers"));
                };
                let numbers = (0..).map(|i| start + i * step).take_while(|n| (end - n).signum() == step.signum());
                numbers.map(|n| number(&n.to_string())).collect()
            }
        }
    }
}
