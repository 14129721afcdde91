//! A kernel's interface, and the entry function that turns the launch's inputs into its arguments.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, Op as Spv, StorageClass};

use super::function::Reader;
use super::module::{Id, Instruction, invalid, unsupported};
use super::types::Kind;
use super::{Linker, Unit};
use crate::error::{Error, Result};
use crate::ir::*;
use crate::limits::{MAX_ARGUMENT_BYTES, MAX_SUBGROUP_SIZE};
use crate::{Arg, ArgKind, Kernel, Param};

/// Lists that front ends leave in strings such as `kernel_arg_type.<kernel>.int*,float,`, by what precedes them.
type Metadata = FxHashMap<String, Vec<String>>;

impl Linker<'_> {
    pub fn kernels(&mut self) -> Result<Vec<(Kernel, Function)>> {
        let (mut kernels, mut names) = (Vec::new(), FxHashSet::default());
        for (index, module) in self.modules.iter().enumerate() {
            let mut metadata = Metadata::default();
            for &id in &module.strings {
                if let Some((key, list)) = module.definition(id)?.string(1).rsplit_once('.') {
                    metadata.insert(key.to_owned(), split_list(list));
                }
            }
            for (id, name) in &module.entry_points {
                let reader = Reader::new(self, Unit::User(index));
                let (kernel, entry) = reader.kernel(*id, name, &metadata).map_err(|error| error.within(name))?;
                if !kernel.is_initializer && !names.insert(name) {
                    return Err(Error::Link(format!("kernel `{name}` is defined twice")));
                }
                self.charge(entry.values.len())?;
                if let Some(index) = kernel.args.iter().position(|arg| is_oversized(arg.kind)) {
                    let cause = format!("argument {index} is past the limit of {MAX_ARGUMENT_BYTES} bytes");
                    self.refusals.insert(kernels.len(), Error::Limit(cause));
                }
                if let Some(size) =
                    kernel.required_subgroup_size.filter(|&size| !size.is_power_of_two() || size > MAX_SUBGROUP_SIZE)
                {
                    let cause = format!("sub-groups of {size}; a size is a power of two up to {MAX_SUBGROUP_SIZE}");
                    self.refusals.insert(kernels.len(), Error::Unsupported(cause));
                }
                kernels.push((kernel, entry));
            }
        }
        Ok(kernels)
    }
}

fn is_oversized(kind: ArgKind) -> bool {
    matches!(kind, ArgKind::Value { size } if u64::from(size) > MAX_ARGUMENT_BYTES)
}

/// Splits at the commas that are outside a template's brackets.
fn split_list(list: &str) -> Vec<String> {
    let mut depth = 0;
    let ends_item = |c: char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    list.split(ends_item).map(str::to_owned).collect()
}

impl Reader<'_, '_> {
    fn kernel(mut self, id: Id, name: &str, metadata: &Metadata) -> Result<(Kernel, Function)> {
        let function = self.linker.function(self.unit, id)?;
        let mut kernel = Kernel { name: name.to_owned(), ..Kernel::default() };
        for mode in self.module.modes(id) {
            self.apply_mode(mode, &mut kernel)?;
        }
        if let Some(hint) = &mut kernel.vector_type_hint
            && metadata.contains_key(&format!("kernel_vec_type_hint.{name}"))
            && !hint.starts_with(['h', 'f', 'd'])
        {
            // The execution mode has no sign, so the front end marks the unsigned ones.
            hint.insert(0, 'u');
        }
        let types = metadata.get(&format!("kernel_arg_type.{name}"));
        let qualifiers = metadata.get(&format!("kernel_arg_type_qual.{name}"));
        let mut args = Values::new();
        let mut cursor = self.module.from(id)?;
        cursor.take()?;
        loop {
            let param = cursor.take()?;
            if param.op != Spv::FunctionParameter {
                break;
            }
            let (index, id) = (kernel.args.len(), param.word(1)?);
            let kind = self.argument(index as u32, param, &mut args)?;
            self.b.check()?;
            let qualifiers = qualifiers.and_then(|list| list.get(index));
            let has = |word: &str, otherwise: bool| qualifiers.map_or(otherwise, |words| words.contains(word));
            kernel.args.push(Arg {
                kind,
                name: self.module.name(id).unwrap_or_default(),
                type_name: types.and_then(|list| list.get(index)).cloned().unwrap_or_default(),
                is_const: kind == ArgKind::Constant || has("const", self.module.has_attribute(id, Attribute::NoWrite)),
                is_restrict: has("restrict", self.module.has_attribute(id, Attribute::NoAlias)),
                is_volatile: has("volatile", self.module.is_decorated(id, Decoration::Volatile)),
            });
        }
        if !args.iter().map(|&arg| self.b.ty(arg)).eq(self.linker.declared[function].params.iter().copied()) {
            return invalid("the parameters differ from the kernel's type");
        }
        self.b.ins(Op::Call(function), Ty::Void, &args);
        Ok((kernel, self.b.finish()?))
    }

    fn apply_mode(&mut self, inst: Instruction, kernel: &mut Kernel) -> Result<()> {
        let mut number = |index: usize| match inst.op {
            Spv::ExecutionModeId => Ok(self.linker.integer(self.unit, inst.word(index)?)? as u32),
            _ => inst.word(index),
        };
        match ExecutionMode::from_u32(inst.word(0)?) {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                kernel.required_local_size = Some([number(1)?, number(2)?, number(3)?]);
            }
            Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => {
                kernel.local_size_hint = Some([number(1)?, number(2)?, number(3)?]);
            }
            Some(ExecutionMode::SubgroupSize) => {
                kernel.required_subgroup_size = Some(number(1)?);
            }
            Some(ExecutionMode::Initializer) => kernel.is_initializer = true,
            Some(ExecutionMode::VecTypeHint) => {
                let (element, lanes) = (number(1)? & 0xFFFF, number(1)? >> 16);
                let element = ["char", "short", "int", "long", "half", "float", "double"].get(element as usize);
                let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
                kernel.vector_type_hint = element.map(|element| format!("{element}{lanes}"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Appends the scalars of argument `index` to `args`.
    fn argument(&mut self, index: u32, param: Instruction, args: &mut Values) -> Result<ArgKind> {
        let ty = self.ty(param.word(0)?)?;
        let value_kind = |size: u64| match u32::try_from(size) {
            Ok(size) => Ok(ArgKind::Value { size }),
            Err(_) => Err(Error::Limit(format!("an argument may have {MAX_ARGUMENT_BYTES} bytes"))),
        };
        let (kind, value) = match ty.kind {
            Kind::Pointer(StorageClass::CrossWorkgroup, _) => {
                (ArgKind::Global, self.b.address(Object::BufferArg(index), 1))
            }
            Kind::Pointer(StorageClass::UniformConstant, _) => {
                (ArgKind::Constant, self.b.address(Object::BufferArg(index), 1))
            }
            Kind::Pointer(StorageClass::Workgroup, _) => (ArgKind::Local, self.b.address(Object::LocalArg(index), 128)),
            Kind::Pointer(StorageClass::Function, _) => {
                let natural = self.pointee(&ty)?.layout;
                let kind = value_kind(natural.size)?;
                let align = self.decorated_layout(param.word(1)?, natural).align.max(4);
                let copy = self.b.slot(Layout { size: natural.size.next_multiple_of(4), align });
                // A kernel with a larger argument is never lowered.
                let fetched = if is_oversized(kind) { 0 } else { natural.size };
                for offset in (0..fetched).step_by(4) {
                    let word = self.b.param(Param::Arg(index), offset as u32, Ty::I32);
                    self.b.store(Access::new(Space::Private, align), copy, offset, word);
                }
                (kind, copy)
            }
            Kind::Image(shape, access) => {
                (ArgKind::Image { shape, access }, self.b.input(Input::Image(index), Ty::I64))
            }
            Kind::Sampler => (ArgKind::Sampler, self.b.input(Input::Sampler(index), Ty::I64)),
            Kind::Scalar(_) | Kind::Vector(..) | Kind::Struct(_) | Kind::Array(..) => {
                let kind = value_kind(ty.layout.size)?;
                for (field, offset) in ty.fields()? {
                    if !field.is_number() {
                        return invalid(format!("argument {index} holds a boolean"));
                    }
                    // A field of a packed struct may straddle words.
                    let step = 1 << (offset | field.bytes()).trailing_zeros();
                    let piece = |at: u64| self.b.param(Param::Arg(index), (offset + at) as u32, Ty::int(step));
                    let pieces: Values = (0..field.bytes()).step_by(step as usize).map(piece).collect();
                    args.push(self.b.join(&pieces, field));
                }
                return Ok(kind);
            }
            _ => return unsupported(format!("the type of argument {index}")),
        };
        args.push(value);
        Ok(kind)
    }
}
