//! Prints the IR.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::keywords::Keyword;
use crate::ir::*;
use crate::{BufferSource, Param};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.results.is_empty() {
            writeln!(f, "results {}", comma_separated(self.results.iter().map(|ty| ty.name())))?;
        }
        for (slot, Layout { size, align }) in &self.slots {
            write!(f, "{slot} = size {size} align {align}")?;
            match self.lifetimes[slot] {
                Lifetime { tree: 0, .. } => writeln!(f),
                Lifetime { tree, first, last } => writeln!(f, " tree {tree} calls {first} to {last}"),
            }?;
        }
        for (region, Array { is_local, in_scratch, element, length, start }) in &self.regions {
            let space = if *is_local {
                "local"
            } else if *in_scratch {
                "scratch"
            } else {
                "private"
            };
            writeln!(f, "{region} = {space} {} length {length} start {start:#x}", element.name())?;
        }
        let printer = Printer::new(self);
        printer.cfg.order.iter().try_for_each(|&block| printer.block(f, block))
    }
}

fn comma_separated(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    func: &'a Function,
    cfg: Cfg,
    /// The number of each value that is printed with a name.
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Printer<'a> {
    fn new(func: &'a Function) -> Self {
        let cfg = Cfg::new(func);
        let mut used = EntitySet::new();
        used.extend(func.insts(&cfg).flat_map(|value| func.args(value)).copied());
        let blocks = cfg.order.iter().map(|&block| &func.blocks[block]);
        let values = blocks.flat_map(|data| data.params.iter().chain(&data.insts)).copied();
        // A call has no type, but its lanes refer to it.
        let named = values.filter(|&value| func.ty(value) != Ty::Void || used.contains(value));
        let mut numbers = SecondaryMap::new();
        for (number, value) in named.enumerate() {
            numbers[value] = Some(number);
        }
        Printer { func, cfg, numbers }
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let BlockData { params, insts, terminator, unroll } = &self.func.blocks[block];
        let wish = match unroll {
            Unroll::Unspecified => "",
            Unroll::Yes => " unroll",
            Unroll::Dispatch => " dispatch",
            Unroll::No => " no_unroll",
        };
        let params = comma_separated(params.iter().map(|&param| self.definition(param)));
        writeln!(f, "block{}({params}){wish}:", self.cfg.position(block))?;
        for &value in insts {
            let result = self.numbers[value].map_or(String::new(), |_| self.definition(value) + " = ");
            let line = format!("{result}{} {}", self.func.op(value), self.operands(self.func.args(value)));
            writeln!(f, "    {}", line.trim_end())?;
        }
        let edge = |edge: &Edge| format!("block{}({})", self.cfg.position(edge.to), self.operands(&edge.args));
        let line = match terminator {
            Terminator::Jump(to) => format!("jump {}", edge(to)),
            Terminator::Branch(condition, [if_true, if_false]) => {
                format!("branch {}, {}, {}", self.operand(*condition), edge(if_true), edge(if_false))
            }
            Terminator::Return(values) => format!("return {}", self.operands(values)),
        };
        writeln!(f, "    {}", line.trim_end())
    }

    fn definition(&self, value: Value) -> String {
        match self.func.ty(value) {
            Ty::Void => self.operand(value),
            ty => format!("{}: {}", self.operand(value), ty.name()),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        comma_separated(values.iter().map(|&value| self.operand(value)))
    }

    fn operand(&self, value: Value) -> String {
        let ty = self.func.ty(value);
        match self.func.op(value) {
            Op::Const(bits) if ty == Ty::Bool => (bits != 0).to_string(),
            Op::Const(bits) => format!("{}:{}", number(ty, bits), ty.name()),
            op @ Op::Address(..) => op.to_string(),
            op @ Op::Input(_) => format!("{op}:{}", ty.name()),
            // Only a function that fails verification uses a value that no block defines.
            _ => self.numbers[value].map_or("undefined".into(), |number| format!("v{number}")),
        }
    }
}

/// Rust prints the fewest digits that parse to the same float.
fn number(ty: Ty, bits: u64) -> String {
    match ty {
        Ty::F32 if !f32::from_bits(bits as u32).is_nan() => format!("{:?}", f32::from_bits(bits as u32)),
        Ty::F64 if !f64::from_bits(bits).is_nan() => format!("{:?}", f64::from_bits(bits)),
        _ if ty.is_float() => format!("{bits:#x}"),
        _ => ty.signed(bits).to_string(),
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Op::Const(bits) => write!(f, "{bits:#x}"),
            Op::Address(object, zeros) => write!(f, "&{object}.align{}", 1u64 << zeros),
            Op::Input(input) => write!(f, "${input}"),
            Op::Param => write!(f, "param"),
            Op::Copy => write!(f, "copy"),
            Op::Tuple => write!(f, "tuple"),
            Op::Lane(lane) => write!(f, "lane.{lane}"),
            Op::Int(op, Wrap::Wraps) => write!(f, "{}", op.keyword()),
            Op::Int(op, Wrap::NoSigned) => write!(f, "{}.nsw", op.keyword()),
            Op::Float(op, Contraction::Off) => write!(f, "{}", op.keyword()),
            Op::Float(op, Contraction::Allowed) => write!(f, "{}.contract", op.keyword()),
            Op::IntCompare(compare) => write!(f, "{}", compare.keyword()),
            Op::FloatCompare(compare) => write!(f, "{}", compare.keyword()),
            Op::Select => write!(f, "select"),
            Op::Cast(cast) => write!(f, "{}", cast.keyword()),
            Op::Pack => write!(f, "pack"),
            Op::Part(byte) => write!(f, "part.{byte}"),
            Op::Math(math) => write!(f, "{}", math.keyword()),
            Op::Offset(stride) => write!(f, "offset.{stride}"),
            Op::Load(access) => write!(f, "load.{access}"),
            Op::Store(access) => write!(f, "store.{access}"),
            Op::Atomic(atomic, access) => write!(f, "atomic.{}.{access}", atomic.keyword()),
            Op::Barrier => write!(f, "barrier"),
            Op::Fence => write!(f, "fence"),
            Op::Call(function) => write!(f, "call.{function}"),
            Op::PureCall(function) => write!(f, "pure_call.{function}"),
            Op::Save(Channel { id, word }) => write!(f, "save.{id}.word{word}"),
            Op::Restore(Channel { id, word }) => write!(f, "restore.{id}.word{word}"),
            Op::Image(op) => write!(f, "image.{}", op.keyword()),
            Op::Subgroup(op) => write!(f, "subgroup.{}", op.keyword()),
            Op::At(line) => write!(f, "at.{line}"),
            Op::Expect(what) => write!(f, "expect.{}", what.keyword()),
            Op::Clock(scope) => write!(f, "clock.{}", scope.keyword()),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Access { space, align, lanes, volatile, invariant, stored_as, buffer } = *self;
        match space {
            Space::Private => write!(f, "private"),
            Space::Local => write!(f, "local"),
            Space::Global => write!(f, "global"),
            Space::Generic => write!(f, "generic"),
            Space::Region(region) => write!(f, "{region}"),
        }?;
        write!(f, ".align{align}")?;
        if lanes > 1 {
            write!(f, ".x{lanes}")?;
        }
        if volatile {
            write!(f, ".volatile")?;
        }
        if invariant {
            write!(f, ".invariant")?;
        }
        if let Some(ty) = stored_as {
            write!(f, ".as_{}", ty.name())?;
        }
        match buffer {
            None => Ok(()),
            Some(BufferSource::Arg(arg)) => write!(f, ".in_arg{arg}"),
            Some(BufferSource::Data) => write!(f, ".in_data"),
            Some(BufferSource::Report) => write!(f, ".in_report"),
            Some(BufferSource::Scratch) => write!(f, ".in_scratch"),
            Some(BufferSource::Checks) => write!(f, ".in_checks"),
            Some(BufferSource::Params) => write!(f, ".in_params"),
        }
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Object::Slot(slot) => write!(f, "{slot}"),
            Object::Local(variable) => write!(f, "local{}", variable.index()),
            Object::LocalArg(arg) => write!(f, "local_arg{arg}"),
            Object::Exchange => write!(f, "exchange"),
            Object::Arrivals => write!(f, "arrivals"),
            Object::Data(variable) => write!(f, "data{}", variable.index()),
            Object::BufferArg(arg) => write!(f, "buffer{arg}"),
            Object::ValueArg(arg) => write!(f, "value_arg{arg}"),
            Object::Checks => write!(f, "checks"),
            Object::Report => write!(f, "report"),
        }
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Input::Query(query, dimension) => write!(f, "query.{}.{dimension}", query.keyword()),
            Input::Image(arg) => write!(f, "image.{arg}"),
            Input::Sampler(arg) => write!(f, "sampler.{arg}"),
            Input::Word(param, byte) => write!(f, "param.{}.{byte}", param_name(param)),
            Input::ArgAddress(arg) => write!(f, "arg_address.{arg}"),
            Input::Push(word) => write!(f, "push.{word}"),
            Input::Builtin(builtin, component, max) => write!(f, "builtin.{}.{component}.max{max}", builtin.keyword()),
        }
    }
}

fn param_name(param: Param) -> String {
    match param {
        Param::Arg(arg) => format!("arg.{arg}"),
        Param::WorkDim => "work_dim".into(),
        Param::GlobalOffset(dimension) => format!("global_offset.{dimension}"),
        Param::GlobalSize(dimension) => format!("global_size.{dimension}"),
        Param::GroupCount(dimension) => format!("group_count.{dimension}"),
        Param::FirstGroup(dimension) => format!("first_group.{dimension}"),
        Param::ImagePitch(arg) => format!("image_pitch.{arg}"),
        Param::ImageExtent(arg, axis) => format!("image_extent.{arg}.{axis}"),
        Param::Data => "data".into(),
        Param::AddressTable => "address_table".into(),
        Param::Checks => "checks".into(),
        Param::Report => "report".into(),
        Param::Scratch => "scratch".into(),
        Param::ScratchGroup(term) => format!("scratch_group.{term}"),
        Param::Zero => "zero".into(),
    }
}
