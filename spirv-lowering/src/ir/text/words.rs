//! Parses the dotted words that name operations and leaves, such as `load.global.align4` and `$push.0:i32`.

use super::keywords::Keyword;
use crate::ir::*;
use crate::{BufferSource, Param};

/// The error is a cause, to which the caller adds the line.
pub type Parsed<T> = Result<T, String>;

pub fn keyword<T: Keyword>(word: &str) -> Parsed<T> {
    T::from_keyword(word).ok_or_else(|| out_of_place(word))
}

/// A decimal or hexadecimal integer that fits a `T`.
pub fn number<T: TryFrom<i128>>(word: &str) -> Parsed<T> {
    let wide = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16));
    wide.ok().and_then(|wide| T::try_from(wide).ok()).ok_or_else(|| format!("`{word}` is not a number that fits here"))
}

fn out_of_place(word: &str) -> String {
    format!("`{word}` is out of place")
}

/// The number that follows `prefix`, as in `align4`.
fn numbered<T: TryFrom<i128>>(word: &str, prefix: &str) -> Parsed<T> {
    number(word.strip_prefix(prefix).ok_or_else(|| out_of_place(word))?)
}

fn alignment(word: &str) -> Parsed<u64> {
    Some(numbered(word, "align")?).filter(|align: &u64| align.is_power_of_two()).ok_or_else(|| out_of_place(word))
}

pub fn operation(word: &str) -> Parsed<Op> {
    let parts: Vec<&str> = word.split('.').collect();
    Ok(match parts[..] {
        ["copy"] => Op::Copy,
        ["select"] => Op::Select,
        ["pack"] => Op::Pack,
        ["barrier"] => Op::Barrier,
        ["fence"] => Op::Fence,
        ["lane", lane] => Op::Lane(number(lane)?),
        ["part", byte] => Op::Part(number(byte)?),
        ["offset", stride] => Op::Offset(number(stride)?),
        ["load", ref rest @ ..] => Op::Load(access(rest)?),
        ["store", ref rest @ ..] => Op::Store(access(rest)?),
        ["atomic", atomic, ref rest @ ..] => Op::Atomic(keyword(atomic)?, access(rest)?),
        ["call", function] => Op::Call(FunctionId::from_u32(numbered(function, "function")?)),
        ["pure_call", function] => Op::PureCall(FunctionId::from_u32(numbered(function, "function")?)),
        ["save", id, word] => Op::Save(Channel { id: number(id)?, word: numbered(word, "word")? }),
        ["restore", id, word] => Op::Restore(Channel { id: number(id)?, word: numbered(word, "word")? }),
        ["image", op] => Op::Image(keyword(op)?),
        ["subgroup", op] => Op::Subgroup(keyword(op)?),
        ["at", line] => Op::At(number(line)?),
        ["expect", what] => Op::Expect(keyword(what)?),
        ["clock", scope] => Op::Clock(keyword(scope)?),
        [name, "nsw"] => Op::Int(keyword(name)?, Wrap::NoSigned),
        [name, "contract"] => Op::Float(keyword(name)?, Contraction::Allowed),
        [_, .., attribute] => return Err(out_of_place(attribute)),
        _ => arithmetic(word).ok_or_else(|| format!("`{word}` is not an operation"))?,
    })
}

fn arithmetic(name: &str) -> Option<Op> {
    IntOp::from_keyword(name)
        .map(|op| Op::Int(op, Wrap::Wraps))
        .or(FloatOp::from_keyword(name).map(|op| Op::Float(op, Contraction::Off)))
        .or(IntCompare::from_keyword(name).map(Op::IntCompare))
        .or(FloatCompare::from_keyword(name).map(Op::FloatCompare))
        .or(Cast::from_keyword(name).map(Op::Cast))
        .or(Math::from_keyword(name).map(Op::Math))
}

fn access(parts: &[&str]) -> Parsed<Access> {
    let &[space, align, ref attributes @ ..] = parts else {
        return Err("an access needs an address space and an alignment".into());
    };
    let space = match space {
        "private" => Space::Private,
        "local" => Space::Local,
        "global" => Space::Global,
        "generic" => Space::Generic,
        _ => Space::Region(Region::from_u32(numbered(space, "region")?)),
    };
    let mut access = Access::new(space, alignment(align)?);
    for &attribute in attributes {
        match attribute {
            "volatile" => access.volatile = true,
            "invariant" => access.invariant = true,
            "in_data" => access.buffer = Some(BufferSource::Data),
            "in_report" => access.buffer = Some(BufferSource::Report),
            "in_scratch" => access.buffer = Some(BufferSource::Scratch),
            "in_checks" => access.buffer = Some(BufferSource::Checks),
            "in_params" => access.buffer = Some(BufferSource::Params),
            _ if attribute.starts_with("in_") => {
                access.buffer = Some(BufferSource::Arg(numbered(attribute, "in_arg")?))
            }
            _ if attribute.starts_with("as_") => access.stored_as = Some(keyword(&attribute[3..])?),
            _ => access.lanes = numbered(attribute, "x")?,
        }
    }
    Ok(access)
}

/// `None` if the text is a value's name.
pub fn leaf(text: &str) -> Parsed<Option<(Op, Ty)>> {
    if let Ok(truth) = text.parse::<bool>() {
        return Ok(Some((Op::Const(truth.into()), Ty::Bool)));
    }
    if let Some(address) = text.strip_prefix('&') {
        let (name, align) = address.split_once('.').ok_or_else(|| format!("`{text}` needs an alignment"))?;
        return Ok(Some((Op::Address(object(name)?, alignment(align)?.ilog2() as u8), Ty::POINTER)));
    }
    let Some((word, ty)) = text.split_once(':') else { return Ok(None) };
    let ty = keyword(ty)?;
    let op = match word.strip_prefix('$') {
        Some(word) => Op::Input(input(word)?),
        None => Op::Const(constant(word, ty)?),
    };
    Ok(Some((op, ty)))
}

fn constant(word: &str, ty: Ty) -> Parsed<u64> {
    let not_a_float = |_| format!("`{word}` is not a float");
    match (ty, word.starts_with("0x")) {
        (Ty::F16, false) => Err("a half is written as its bits, in hexadecimal".into()),
        (Ty::F32, false) => Ok(word.parse::<f32>().map_err(not_a_float)?.to_bits().into()),
        (Ty::F64, false) => Ok(word.parse::<f64>().map_err(not_a_float)?.to_bits()),
        _ => Ok(number::<i128>(word)? as u64 & ty.mask()),
    }
}

fn object(word: &str) -> Parsed<Object> {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let index = || numbered::<u32>(word, name);
    Ok(match name {
        "slot" => Object::Slot(Slot::from_u32(index()?)),
        "local" => Object::Local(Variable::from_u32(index()?)),
        "local_arg" => Object::LocalArg(index()?),
        "exchange" => Object::Exchange,
        "arrivals" => Object::Arrivals,
        "data" => Object::Data(Variable::from_u32(index()?)),
        "buffer" => Object::BufferArg(index()?),
        "value_arg" => Object::ValueArg(index()?),
        "checks" => Object::Checks,
        "report" => Object::Report,
        _ => return Err(format!("`{word}` is not an object")),
    })
}

fn input(word: &str) -> Parsed<Input> {
    Ok(match word.split('.').collect::<Vec<_>>()[..] {
        ["query", query, dimension] => Input::Query(keyword(query)?, number(dimension)?),
        ["image", arg] => Input::Image(number(arg)?),
        ["sampler", arg] => Input::Sampler(number(arg)?),
        ["param", ref name @ .., byte] => Input::Word(param(name)?, number(byte)?),
        ["arg_address", arg] => Input::ArgAddress(number(arg)?),
        ["push", word] => Input::Push(number(word)?),
        ["builtin", builtin, component, max] => {
            Input::Builtin(keyword(builtin)?, number(component)?, numbered(max, "max")?)
        }
        _ => return Err(format!("`{word}` is not an input")),
    })
}

fn param(parts: &[&str]) -> Parsed<Param> {
    Ok(match *parts {
        ["arg", arg] => Param::Arg(number(arg)?),
        ["work_dim"] => Param::WorkDim,
        ["global_offset", dimension] => Param::GlobalOffset(number(dimension)?),
        ["global_size", dimension] => Param::GlobalSize(number(dimension)?),
        ["group_count", dimension] => Param::GroupCount(number(dimension)?),
        ["first_group", dimension] => Param::FirstGroup(number(dimension)?),
        ["image_pitch", arg] => Param::ImagePitch(number(arg)?),
        ["image_extent", arg, axis] => Param::ImageExtent(number(arg)?, number(axis)?),
        ["data"] => Param::Data,
        ["address_table"] => Param::AddressTable,
        ["checks"] => Param::Checks,
        ["report"] => Param::Report,
        ["scratch"] => Param::Scratch,
        ["scratch_group", term] => Param::ScratchGroup(number(term)?),
        ["zero"] => Param::Zero,
        _ => return Err(format!("`{}` is not a parameter", parts.join("."))),
    })
}
