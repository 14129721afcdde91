//! Random places and expressions over the objects that a function can see.
//!
//! Expressions have no side effects and no undefined behaviour: arithmetic is unsigned or too narrow to overflow,
//! divisors are positive, indices are reduced to their range, and casts respect size, alignment and padding.

use fastrand::Rng;

use crate::types::{Scalar, Type, UINT, ULONG};

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

impl Space {
    pub fn name(self) -> &'static str {
        ["private", "local", "global", "constant"][self as usize]
    }
}

/// An lvalue.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub of: Type,
    pub space: Space,
    /// What its address is known to be a multiple of. It is 0 for a place whose address is not to be taken.
    pub align: usize,
    pub writable: bool,
}

impl Place {
    pub fn new(text: &str, of: &Type, space: Space) -> Self {
        Self { text: text.into(), of: of.clone(), space, align: of.align(), writable: space != Space::Constant }
    }

    /// Declares a pointer that can hold this place's address.
    pub fn pointer(&self, name: &str) -> String {
        format!("{} {}", self.space.name(), self.of.declare(&format!("(*{name})")))
    }

    fn part(&self, text: String, of: &Type, offset: usize) -> Self {
        let align = if offset == 0 { self.align } else { self.align.min(1 << offset.trailing_zeros()) };
        Self { text, of: of.clone(), align, ..*self }
    }

    fn can_be_read_as(&self, other: &Type) -> bool {
        self.of.is_dense() && other.is_dense() && other.size() <= self.of.size() && other.align() <= self.align
    }
}

pub struct Scope {
    pub rng: Rng,
    pub objects: Vec<Place>,
    /// Pointer variables, each as the place that it points at.
    pub pointers: Vec<(String, Place)>,
    /// Work-items are reading each other's local memory, so none may write to it.
    pub local_is_shared: bool,
}

impl Scope {
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn index(&mut self, count: usize, depth: u32) -> String {
        if depth == 0 || self.rng.bool() {
            return self.rng.usize(..count).to_string();
        }
        let (value, skipped) = (self.number(UINT, depth - 1), self.rng.usize(..count));
        match self.rng.u8(..6) {
            0 => format!("(int)({value} % {}) + {skipped}", count - skipped),
            1 => format!("((int)({value} % {count}) - {}) * -1", count - 1),
            2 if count > 1 => format!("({value} % {}) * (size_t)2 + 1", count / 2),
            _ => format!("{value} % {count}"),
        }
    }

    fn cast(&mut self, place: &Place, to: &Type, depth: u32) -> Place {
        let index = self.index(place.of.size() / to.size(), depth);
        let mut cast = place.part(String::new(), to, to.size());
        cast.text = format!("(({})&{})[{index}]", cast.pointer(""), place.text).replace("(*))", "*)");
        cast
    }

    /// A random part of a place, if it has parts.
    fn step(&mut self, place: &Place, depth: u32) -> Option<Place> {
        let other = if self.one_in(4) {
            Type::random_vector(&mut self.rng)
        } else {
            Type::Number(Scalar::random(&mut self.rng), 1)
        };
        if self.one_in(4) && other != place.of && place.can_be_read_as(&other) {
            return Some(self.cast(place, &other, depth));
        }
        Some(match &place.of {
            Type::Number(_, 1) => return None,
            Type::Number(..) => {
                let (lane, of) = self.pick(&place.of.parts());
                Place { text: format!("{}{lane}", place.text), of, align: 0, ..*place }
            }
            Type::Array(element, count) => {
                place.part(format!("{}[{}]", place.text, self.index(*count, depth)), element, element.size())
            }
            Type::Record(record) => {
                let i = self.rng.usize(..record.members.len());
                place.part(format!("{}.m{i}", place.text), &record.members[i].0, record.members[i].1)
            }
        })
    }

    /// Walks down from random objects until a place suits.
    pub fn find(&mut self, depth: u32, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        for _ in 0..24 {
            let mut next = Some(self.objects[self.rng.usize(..self.objects.len())].clone());
            while let Some(mut place) = next {
                place.writable &= !(place.space == Space::Local && self.local_is_shared);
                if suits(&place) {
                    return Some(place);
                }
                next = self.step(&place, depth);
            }
        }
        None
    }

    /// The address of a place that a pointer to `like` may point at.
    pub fn address(&mut self, like: &Place) -> Option<String> {
        let fits =
            |place: &Place| place.of == like.of && place.align >= like.of.align() || place.can_be_read_as(&like.of);
        let place =
            self.find(1, |place| place.space == like.space && (place.writable || !like.writable) && fits(place))?;
        Some(format!("&{}", if place.of == like.of { place } else { self.cast(&place, &like.of, 1) }.text))
    }

    pub fn literal(&mut self, scalar: Scalar) -> String {
        let bits = match self.rng.u8(..4) {
            0 => self.rng.u64(..),
            1 => (1u64 << self.rng.usize(..scalar.bytes * 8)) - self.rng.u64(..2),
            2 => self.rng.u64(..3).wrapping_neg(),
            _ => self.rng.u64(..20),
        };
        format!("({}){:#x}", scalar.name(1), bits & (u64::MAX >> (64 - 8 * scalar.bytes)))
    }

    /// A value for an object of this type, with `leaf` for each scalar.
    pub fn initialiser(&mut self, of: &Type, leaf: &impl Fn(&mut Self, Scalar) -> String) -> String {
        let parts: Vec<_> = of.parts().iter().map(|(_, part)| self.initialiser(part, leaf)).collect();
        match of {
            Type::Number(scalar, 1) => leaf(self, *scalar),
            Type::Number(scalar, lanes) => format!("({})({})", scalar.name(*lanes), parts.join(", ")),
            _ => format!("{{{}}}", parts.join(", ")),
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match self.rng.u8(..8) {
            0 if depth > 0 => {
                format!("({} {} {})", self.condition(below), self.pick(&["&&", "||", "!="]), self.condition(below))
            }
            1 if !self.pointers.is_empty() => {
                let (name, target) = self.pick(&self.pointers.clone());
                format!("({name} != {})", self.address(&target).unwrap_or("0".into()))
            }
            2..=4 => format!("(({} >> {} & 1) == 0)", self.number(UINT, depth), self.rng.u8(..6)),
            _ => {
                let (scalar, compare) = (Scalar::random(&mut self.rng), self.pick(&["<", "<=", ">", ">=", "!="]));
                format!("({} {compare} {})", self.number(scalar, depth), self.number(scalar, below))
            }
        }
    }

    /// An expression of a scalar type, which binds as tightly as a cast.
    pub fn number(&mut self, scalar: Scalar, depth: u32) -> String {
        let wide = if scalar.bytes == 8 { ULONG } else { UINT };
        let below = depth.saturating_sub(1);
        let text = match if depth == 0 { self.rng.u8(..5) } else { self.rng.u8(..20) } {
            0 if self.one_in(4) => self.pick(&["get_global_id(0)", "get_local_id(0)", "get_group_id(0)"]).into(),
            0 => return self.literal(scalar),
            1..=6 => match self.find(depth, |place| matches!(place.of, Type::Number(_, 1))) {
                Some(place) => place.text,
                None => "seed".into(),
            },
            7..=12 => {
                let operator = self.pick(&["+", "+", "-", "*", "^", "^", "&", "|", "<<", ">>"]);
                format!("({} {operator} {})", self.number(wide, below), self.number(wide, below))
            }
            13 => {
                let dividend = Scalar::random(&mut self.rng);
                let (operator, dividend) = (self.pick(&["/", "%", ">>"]), self.number(dividend, below));
                format!("({dividend} {operator} (int)({} % 1000 + 1))", self.number(UINT, below))
            }
            14 => {
                let other = Scalar::random(&mut self.rng);
                self.number(other, below)
            }
            15 => format!("({} ? {} : {})", self.condition(below), self.number(wide, below), self.number(wide, below)),
            16 => self.condition(below),
            // The product is exact, so fusing it with the sum changes nothing.
            17 => format!(
                "(int)((float)({} & 1023) * ({} & 255) - 1000.5f)",
                self.number(UINT, below),
                self.number(UINT, below)
            ),
            _ => {
                let vector = Type::random_vector(&mut self.rng);
                format!("({}){}", self.vector(&vector, below), self.pick(&vector.parts()).0)
            }
        };
        format!("({}){text}", scalar.name(1))
    }

    /// An expression of an unsigned vector type.
    pub fn vector(&mut self, of: &Type, depth: u32) -> String {
        let &Type::Number(scalar, lanes) = of else { unreachable!("the caller passes a vector") };
        let (name, below) = (scalar.name(lanes), depth.saturating_sub(1));
        let other = Type::random_vector(&mut self.rng);
        let Type::Number(other_scalar, other_lanes) = other else { unreachable!("it is a vector") };
        match if depth == 0 { 0 } else { self.rng.u8(..10) } {
            0..=2 => match self.find(below, |place| place.of == *of || place.can_be_read_as(of)) {
                Some(place) if place.of == *of => place.text,
                Some(place) => self.cast(&place, of, below).text,
                None => format!("({} * {})", self.initialiser(of, &Self::literal), self.number(scalar, 0)),
            },
            3..=5 => {
                let operator = self.pick(&["+", "-", "*", "^", "|", "<<", ">>"]);
                format!("({} {operator} {})", self.vector(of, below), self.vector(of, below))
            }
            6 => {
                let [a, b, c] = [(); 3].map(|()| self.vector(of, below));
                format!(
                    "(as_{}({a}) < ({})9 ? {b} : {c})",
                    Scalar { signed: true, ..scalar }.name(lanes),
                    Scalar { signed: true, ..scalar }.name(1)
                )
            }
            7 if other.size() == of.size() && other.is_dense() && of.is_dense() => {
                format!("as_{name}({})", self.vector(&other, below))
            }
            7 | 8 => {
                let swizzle: String = (0..lanes).map(|_| format!("{:x}", self.rng.usize(..other_lanes))).collect();
                format!("({}).s{swizzle}", self.vector(&Type::Number(scalar, other_lanes), below))
            }
            _ => format!("convert_{name}({})", self.vector(&Type::Number(other_scalar, lanes), below)),
        }
    }
}
