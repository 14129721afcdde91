//! Reads the mangled names of overloaded functions, as far as OpenCL's builtins use the Itanium C++ ABI.
//!
//! LLVM's types have no sign, and its pointers no pointee, so only the name tells one overload from another:
//!
//! ```text
//! _Z 5fract Dv4_f P U3AS1 S_       fract(float4, global float4 *)
//! ```
//!
//! `S_`, `S0_`, `S1_` and so on repeat the first, second and third type that was not a single letter.

use crate::types::{Image, Kind, Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Void,
    Signed,
    Unsigned,
    Float,
    /// `memory_order` or `memory_scope`.
    Enum,
    Image(Image),
    Sampler,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub base: Base,
    /// For a pointer, this and `base` describe what it points to.
    pub ty: Type,
    pub is_pointer: bool,
    pub is_atomic: bool,
}

impl Parameter {
    pub fn new(base: Base, ty: Type) -> Self {
        Parameter { base, ty, is_pointer: false, is_atomic: false }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.base, Base::Signed | Base::Unsigned)
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || self.base == Base::Float
    }
}

/// The source name of a function that is overloadable, and neither a member nor in a namespace.
pub fn overloaded_name(mangled: &str) -> Option<&str> {
    let rest = mangled.strip_prefix("_Z")?;
    // An `L` marks a static function.
    let mut rest = rest.strip_prefix('L').unwrap_or(rest);
    take_name(&mut rest)
}

/// The source name and the parameters, if all are of types that builtins take.
pub fn parse<'a>(mangled: &'a str, types: &mut Types) -> Option<(&'a str, Vec<Parameter>)> {
    let mut rest = mangled.strip_prefix("_Z")?;
    let name = take_name(&mut rest)?;
    let mut parser = Parser { rest, types, earlier: Vec::new() };
    let mut parameters = Vec::new();
    while rest != "v" && !parser.rest.is_empty() {
        parameters.push(parser.parameter()?);
    }
    Some((name, parameters))
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    digits.parse().ok()
}

/// A length, and then so many characters.
fn take_name<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (length, name);
    length = take_number(rest)?;
    (name, *rest) = rest.split_at_checked(length)?;
    Some(name)
}

struct Parser<'a> {
    rest: &'a str,
    types: &'a mut Types,
    /// The types that a later one can repeat.
    earlier: Vec<Parameter>,
}

impl Parser<'_> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn parameter(&mut self) -> Option<Parameter> {
        if let Some(scalar) = self.scalar() {
            return Some(scalar);
        }
        if self.skip("S") {
            let (digits, rest) = self.rest.split_once('_')?;
            self.rest = rest;
            let position = if digits.is_empty() { 0 } else { usize::from(u8::from_str_radix(digits, 36).ok()?) + 1 };
            return self.earlier.get(position).copied();
        }
        let parameter = if self.skip("P") {
            Parameter { is_pointer: true, ..self.parameter().filter(|pointee| !pointee.is_pointer)? }
        } else if self.skip("U7_Atomic") {
            Parameter { is_atomic: true, ..self.parameter()? }
        } else if self.skip_qualifiers() {
            self.parameter()?
        } else if self.skip("Dv") {
            let count = u32::try_from(take_number(&mut self.rest)?).ok()?;
            let lane = self.skip("_").then(|| self.scalar())??;
            Parameter { ty: self.types.vector(lane.ty, count), ..lane }
        } else {
            self.named()?
        };
        self.earlier.push(parameter);
        Some(parameter)
    }

    /// An address space, `restrict`, `volatile` and `const`, which together count as one step.
    fn skip_qualifiers(&mut self) -> bool {
        let length = self.rest.len();
        for qualifier in ["U3AS0", "U3AS1", "U3AS2", "U3AS3", "U3AS4", "r", "V", "K"] {
            self.skip(qualifier);
        }
        self.rest.len() < length
    }

    fn scalar(&mut self) -> Option<Parameter> {
        const SCALARS: [(&str, Base, Type); 13] = [
            ("f", Base::Float, Type::F32),
            ("j", Base::Unsigned, Type::I32),
            ("i", Base::Signed, Type::I32),
            ("m", Base::Unsigned, Type::I64),
            ("l", Base::Signed, Type::I64),
            ("d", Base::Float, Type::F64),
            ("h", Base::Unsigned, Type::I8),
            ("c", Base::Signed, Type::I8),
            ("a", Base::Signed, Type::I8),
            ("t", Base::Unsigned, Type::I16),
            ("s", Base::Signed, Type::I16),
            ("Dh", Base::Float, Type::F16),
            ("v", Base::Void, Type::VOID),
        ];
        SCALARS.into_iter().find(|(code, ..)| self.skip(code)).map(|(_, base, ty)| Parameter::new(base, ty))
    }

    fn named(&mut self) -> Option<Parameter> {
        Some(match take_name(&mut self.rest)? {
            "memory_order" | "memory_scope" => Parameter::new(Base::Enum, Type::I32),
            "ocl_sampler" => Parameter::new(Base::Sampler, Type::SAMPLER),
            "ocl_event" => Parameter::new(Base::Event, Type::EVENT),
            other => {
                let image = Image::parse(other.strip_prefix("ocl_")?)?;
                Parameter::new(Base::Image(image), self.types.get(Kind::Image(image)))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_types_are_resolved() {
        let mut types = Types::new();
        let (name, parameters) = parse("_Z6remquoDv4_fS_PU3AS1Dv4_i", &mut types).unwrap();
        let floats = Parameter::new(Base::Float, types.vector(Type::F32, 4));
        let ints = Parameter::new(Base::Signed, types.vector(Type::I32, 4));
        assert_eq!((name, parameters), ("remquo", vec![floats, floats, Parameter { is_pointer: true, ..ints }]));

        let mangled = "_Z39atomic_compare_exchange_strong_explicitPU3AS4VU7_AtomicjPU3AS4jj12memory_orderS4_";
        let (_, parameters) = parse(mangled, &mut types).unwrap();
        assert!(parameters[0].is_atomic && parameters[0].base == Base::Unsigned);
        assert_eq!(parameters[4].base, Base::Enum);
    }

    #[test]
    fn a_programs_own_types_are_no_builtins() {
        assert_eq!(parse("_Z3exp7Complex", &mut Types::new()), None);
        let names = ["_Z3exp7Complex", "_ZL3madff", "_Z3maxIiET_S0_S0_", "_ZN1a3minEi", "exp"];
        assert_eq!(names.map(overloaded_name), [Some("exp"), Some("mad"), Some("max"), None, None]);
    }
}
