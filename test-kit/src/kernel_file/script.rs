//! Reads the `//!` lines of a kernel file. `docs/testing.md` describes them.

use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
pub struct Script {
    pub options: String,
    pub requires: Vec<String>,
    /// Text that the log of a failed build must hold.
    pub rejected: Option<String>,
    /// A driver with a budget of loop iterations may fail the launches instead.
    pub long_loops: bool,
    pub prints: Vec<String>,
    pub launches: Vec<Launch>,
}

#[derive(Default)]
pub struct Launch {
    pub kernel: String,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub args: Vec<Arg>,
}

pub enum Arg {
    Buffer {
        before: Vec<u8>,
        after: Vec<Value>,
    },
    Value(Vec<u8>),
    Local(usize),
    Null,
    /// The same buffer as an earlier argument.
    Same(usize),
}

/// What an output buffer holds before the launch.
const POISON: u8 = 0xcd;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy)]
pub struct Value {
    pub size: usize,
    class: Class,
    /// `None` stands for any value.
    bits: Option<u64>,
}

impl Value {
    fn named(name: &str) -> Option<Self> {
        let (size, class) = match name {
            "char" => (1, Class::Signed),
            "uchar" => (1, Class::Unsigned),
            "short" => (2, Class::Signed),
            "ushort" => (2, Class::Unsigned),
            "int" => (4, Class::Signed),
            "uint" => (4, Class::Unsigned),
            "long" => (8, Class::Signed),
            "ulong" => (8, Class::Unsigned),
            "half" => (2, Class::Float),
            "float" => (4, Class::Float),
            "double" => (8, Class::Float),
            _ => return None,
        };
        Some(Self { size, class, bits: None })
    }

    fn with(self, text: &str) -> Result<Self> {
        let bits = match (text.strip_prefix("0x"), self.class, self.size) {
            _ if text == "_" => return Ok(self),
            (Some(digits), ..) => u64::from_str_radix(digits, 16)?,
            (None, Class::Float, 2) => half::f16::from_f64(text.parse()?).to_bits().into(),
            (None, Class::Float, 4) => text.parse::<f32>()?.to_bits().into(),
            (None, Class::Float, _) => text.parse::<f64>()?.to_bits(),
            (None, ..) => text.parse::<i128>()? as u64,
        };
        Ok(Self { bits: Some(bits & (u64::MAX >> (64 - 8 * self.size))), ..self })
    }

    fn show(&self, bits: u64) -> String {
        let unused = 64 - 8 * self.size;
        match (self.class, self.size) {
            (Class::Signed, _) => ((bits << unused) as i64 >> unused).to_string(),
            (Class::Unsigned, _) => format!("{bits} ({bits:#x})"),
            (Class::Float, 2) => half::f16::from_bits(bits as u16).to_string(),
            (Class::Float, 4) => f32::from_bits(bits as u32).to_string(),
            (Class::Float, _) => f64::from_bits(bits).to_string(),
        }
    }

    /// Says how the value at the start of `bytes` differs. Comparing the text makes all NaNs equal.
    pub fn mismatch(&self, bytes: &[u8]) -> Option<String> {
        let found = bytes[..self.size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let (found, expected) = (self.show(found), self.show(self.bits?));
        (found != expected).then(|| format!("{found}, not {expected}"))
    }
}

fn bytes_of(values: &[Value]) -> Vec<u8> {
    let bytes = |value: &Value| value.bits.map_or([POISON; 8], u64::to_le_bytes).into_iter().take(value.size);
    values.iter().flat_map(bytes).collect()
}

/// Reads type names, numbers, `_`, `FROM..TO` and `VALUE*COUNT`.
fn values(text: &str) -> Result<Vec<Value>> {
    let (mut kind, mut list) = (None, Vec::new());
    for word in text.split_whitespace() {
        if let Some(named) = Value::named(word) {
            kind = Some(named);
            continue;
        }
        let kind = kind.context("a type must come before the first value")?;
        if let Some((from, to)) = word.split_once("..") {
            for number in from.parse::<i64>()?..to.parse()? {
                list.push(kind.with(&number.to_string())?);
            }
        } else {
            let (value, count) = word.split_once('*').unwrap_or((word, "1"));
            list.extend(std::iter::repeat_n(kind.with(value)?, count.parse()?));
        }
    }
    Ok(list)
}

fn launch(text: &str) -> Result<Launch> {
    let mut words = text.split_whitespace();
    let kernel = words.next().context("no kernel is named")?.into();
    let mut launch = Launch { kernel, global: vec![1], ..Launch::default() };
    for word in words {
        let (range, sizes) = match word.split_once('=') {
            Some(("global", sizes)) => (&mut launch.global, sizes),
            Some(("local", sizes)) => (&mut launch.local, sizes),
            Some(("offset", sizes)) => (&mut launch.offset, sizes),
            _ => bail!("`{word}` is not a range"),
        };
        *range = sizes.split(',').map(str::parse).collect::<Result<_, _>>()?;
    }
    Ok(launch)
}

fn arg(kind: &str, text: &str) -> Result<Arg> {
    Ok(match kind {
        "in" => {
            let after = values(text)?;
            Arg::Buffer { before: bytes_of(&after), after }
        }
        "out" => {
            let after = values(text)?;
            Arg::Buffer { before: vec![POISON; bytes_of(&after).len()], after }
        }
        "inout" => {
            let (before, after) = text.split_once("->").context("`->` is missing")?;
            let (before, after) = (bytes_of(&values(before)?), values(after)?);
            ensure!(before.len() == bytes_of(&after).len(), "the two sides differ in size");
            Arg::Buffer { before, after }
        }
        "value" => Arg::Value(bytes_of(&values(text)?)),
        "local" => Arg::Local(text.parse()?),
        "null" => Arg::Null,
        "same" => Arg::Same(text.parse()?),
        _ => bail!("`{kind}` is not a directive"),
    })
}

impl Script {
    pub fn parse(source: &str) -> Result<Self> {
        // A line that starts with more spaces continues the one before.
        let joined = source.replace("\n//!  ", " ");
        let mut script = Self::default();
        for line in joined.lines().filter_map(|line| line.strip_prefix("//! ")) {
            script.add(line).with_context(|| format!("in `{line}`"))?;
        }
        ensure!(script.rejected.is_some() || !script.launches.is_empty(), "the file checks nothing");
        Ok(script)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match word {
            "options" => self.options = rest.into(),
            "requires" => self.requires.extend(rest.split_whitespace().map(String::from)),
            "rejected" => self.rejected = Some(rest.into()),
            "long-loops" => self.long_loops = true,
            "prints" => self.prints.push(rest.into()),
            "run" => self.launches.push(launch(rest)?),
            _ => self.launches.last_mut().context("an argument before `run`")?.args.push(arg(word, rest)?),
        }
        Ok(())
    }
}
