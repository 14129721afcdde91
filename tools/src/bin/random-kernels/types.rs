//! The random programs' data types, with the layout that OpenCL C gives them.

use std::rc::Rc;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub bytes: usize,
    pub signed: bool,
}

pub const UINT: Scalar = Scalar { bytes: 4, signed: false };
pub const ULONG: Scalar = Scalar { bytes: 8, signed: false };

impl Scalar {
    pub fn random(rng: &mut Rng) -> Self {
        Self { bytes: [1, 2, 4, 4, 4, 8][rng.usize(..6)], signed: rng.u8(..3) == 0 }
    }

    /// The type's name in the language, with this many lanes.
    pub fn name(self, lanes: usize) -> String {
        let base = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        format!("{}{base}{}", if self.signed { "" } else { "u" }, if lanes > 1 { lanes.to_string() } else { "".into() })
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A scalar, or a vector if it has several lanes.
    Number(Scalar, usize),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
}

#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    packed: bool,
    /// Each member and its offset.
    pub members: Vec<(Type, usize)>,
    size: usize,
    align: usize,
}

/// Larger types add compile time and no new cases.
const MOST_BYTES: usize = 64;
const MOST_LEAVES: usize = 14;

impl Type {
    pub fn size(&self) -> usize {
        match self {
            Self::Number(scalar, lanes) => scalar.bytes * lanes.next_power_of_two(),
            Self::Array(element, count) => element.size() * count,
            Self::Record(record) => record.size,
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Self::Number(..) => self.size(),
            Self::Array(element, _) => element.align(),
            Self::Record(record) => record.align,
        }
    }

    /// Whether every byte has a value, so that the object may be read as another type.
    pub fn is_dense(&self) -> bool {
        match self {
            Self::Number(_, lanes) => *lanes != 3,
            Self::Array(element, _) => element.is_dense(),
            Self::Record(record) => {
                let members = || record.members.iter().map(|member| &member.0);
                record.is_union
                    || members().all(Self::is_dense) && members().map(Self::size).sum::<usize>() == record.size
            }
        }
    }

    /// The parts that together hold the whole value, each with the text that selects it.
    pub fn parts(&self) -> Vec<(String, Self)> {
        match self {
            Self::Number(_, 1) => Vec::new(),
            Self::Number(scalar, lanes) => {
                (0..*lanes).map(|i| (format!(".s{i:x}"), Self::Number(*scalar, 1))).collect()
            }
            Self::Array(element, count) => (0..*count).map(|i| (format!("[{i}]"), (**element).clone())).collect(),
            Self::Record(record) => {
                let members = record.members.iter().take(if record.is_union { 1 } else { usize::MAX });
                members.enumerate().map(|(i, member)| (format!(".m{i}"), member.0.clone())).collect()
            }
        }
    }

    /// The text that selects each scalar.
    pub fn leaves(&self) -> Vec<String> {
        let below = |(step, part): (String, Self)| part.leaves().into_iter().map(move |leaf| format!("{step}{leaf}"));
        if let Self::Number(_, 1) = self {
            vec![String::new()]
        } else {
            self.parts().into_iter().flat_map(below).collect()
        }
    }

    /// Declares `name` with this type. Numbers go by the names that [`Type::aliases`] gives them.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Number(scalar, lanes) => format!("any_{} {name}", scalar.name(*lanes)),
            Self::Array(element, count) => element.declare(&format!("{name}[{count}]")),
            Self::Record(record) => format!("{} {name}", record.name),
        }
    }

    /// Names for the number types that are exempt from C's aliasing rules.
    pub fn aliases() -> &'static str {
        "#define ALIAS(t) typedef t __attribute__((may_alias)) any_##t;\n\
         #define WIDTHS(t) ALIAS(t) ALIAS(t##2) ALIAS(t##3) ALIAS(t##4) ALIAS(t##8) ALIAS(t##16)\n\
         WIDTHS(char) WIDTHS(uchar) WIDTHS(short) WIDTHS(ushort) WIDTHS(int) WIDTHS(uint) WIDTHS(long) WIDTHS(ulong)\n"
    }

    pub fn random_vector(rng: &mut Rng) -> Self {
        let scalar = Scalar { signed: false, ..Scalar::random(rng) };
        Self::Number(scalar, [2, 2, 3, 4, 4, 4, 8, 16][rng.usize(..8)].min(MOST_BYTES / scalar.bytes))
    }

    /// A type that may be built from `records`.
    pub fn random(rng: &mut Rng, records: &[Self]) -> Self {
        loop {
            let element = match rng.u8(..6) {
                0 => Self::random_vector(rng),
                1 | 2 if !records.is_empty() => records[rng.usize(..records.len())].clone(),
                _ => Self::Number(Scalar::random(rng), 1),
            };
            let whole = if rng.u8(..3) == 0 { Self::Array(element.into(), rng.usize(2..=6)) } else { element };
            if whole.is_small() {
                return whole;
            }
        }
    }

    fn is_small(&self) -> bool {
        self.size() <= MOST_BYTES && (matches!(self, Self::Number(..)) || self.leaves().len() <= MOST_LEAVES)
    }

    /// A struct or a union.
    pub fn random_record(rng: &mut Rng, name: &str, records: &[Self], dense: bool) -> Self {
        let is_union = rng.u8(..4) == 0;
        loop {
            let members: Vec<_> = (0..rng.usize(2..=4)).map(|_| Self::random(rng, records)).collect();
            let record = if is_union { Record::union(name, members) } else { Record::structure(rng, name, members) };
            let record = Self::Record(record.into());
            if record.is_small() && (record.is_dense() || !dense) {
                return record;
            }
        }
    }
}

impl Record {
    fn structure(rng: &mut Rng, name: &str, types: Vec<Type>) -> Self {
        let packed = rng.u8(..3) == 0;
        let (mut size, mut align, mut members) = (0usize, if rng.u8(..8) == 0 { 16 } else { 1 }, Vec::new());
        for member in types {
            let member_align = if packed { 1 } else { member.align() };
            let offset = size.next_multiple_of(member_align);
            (size, align) = (offset + member.size(), align.max(member_align));
            members.push((member, offset));
        }
        Self { name: name.into(), is_union: false, packed, members, size: size.next_multiple_of(align), align }
    }

    /// The first member fills the union, so initialising that initialises all.
    fn union(name: &str, mut types: Vec<Type>) -> Self {
        types.retain(Type::is_dense);
        let align = types.iter().map(Type::align).fold(4, usize::max);
        let size = types.iter().map(Type::size).fold(4, usize::max).next_multiple_of(align);
        types.insert(0, Type::Array(Type::Number(UINT, 1).into(), size / 4));
        let members = types.into_iter().map(|member| (member, 0)).collect();
        Self { name: name.into(), is_union: true, packed: false, members, size, align }
    }

    pub fn definition(&self) -> String {
        let member = |(i, member): (usize, &(Type, usize))| member.0.declare(&format!("m{i}")) + "; ";
        format!(
            "typedef {} __attribute__((may_alias, aligned({}){})) {{ {}}} {};",
            if self.is_union { "union" } else { "struct" },
            self.align,
            if self.packed { ", packed" } else { "" },
            self.members.iter().enumerate().map(member).collect::<String>(),
            self.name,
        )
    }
}
