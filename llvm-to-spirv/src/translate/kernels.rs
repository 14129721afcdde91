//! Entry points, and what a kernel declares about itself and its arguments.
//!
//! OpenCL C lets one kernel call another, and SPIR-V does not let anything call an entry point. So a kernel is
//! translated as an ordinary function, and its entry point is a second function that only calls it.

use rustc_hash::FxHashSet;
use spirv::{Capability, ExecutionMode, Op};

use super::Translator;
use crate::builder::{Id, Section};
use crate::error::Result;
use crate::llvm::{ConstantKind, Function, KernelInfo};
use crate::types::{Image, Kind, Type};

impl Translator<'_> {
    pub fn write_kernels(&mut self) -> Result<()> {
        let constructors = self.constructors();
        let is_constructor: FxHashSet<usize> = constructors.iter().copied().collect();
        let functions = &self.module.functions;
        let kernels =
            (0..functions.len()).filter(|index| functions[*index].is_kernel && !is_constructor.contains(index));

        let mut entry_points = Vec::new();
        for index in constructors.iter().copied().chain(kernels).filter(|&index| functions[index].body.is_some()) {
            let function = &functions[index];
            let id = self.write_entry_function(index, function);
            self.describe_kernel(id, function);
            if is_constructor.contains(&index) {
                self.builder.require_version(1);
                self.set_mode(id, ExecutionMode::Initializer, &[]);
            }
            self.builder.check().map_err(|error| error.at(format!("in `{}`", function.name)))?;
            entry_points.push((id, &function.name));
        }
        entry_points.into_iter().try_for_each(|(id, name)| self.builder.entry_point(id, name))
    }

    /// The functions that construct C++'s global objects, in the order of their priorities.
    pub fn constructors(&self) -> Vec<usize> {
        let parts = |id| match self.constant(id).map(|constant| &constant.kind) {
            Some(ConstantKind::Aggregate(parts)) => parts.as_slice(),
            _ => &[],
        };
        let list = self.module.variables.iter().find(|variable| variable.name == "llvm.global_ctors");
        let mut constructors = Vec::new();
        for &entry in list.and_then(|list| list.initializer).map_or(&[][..], parts) {
            if let [priority, function, ..] = *parts(entry)
                && let Some(&ConstantKind::Function(index)) = self.strip_casts(function).map(|constant| &constant.kind)
            {
                constructors.push((self.number(priority), index));
            }
        }
        constructors.sort_by_key(|&(priority, _)| priority);
        constructors.into_iter().map(|(_, index)| index).collect()
    }

    fn write_entry_function(&mut self, index: usize, function: &Function) -> Id {
        let info = &function.kernel_info;
        let mut types = self.signature(index).parameters.clone();
        for (position, ty) in types.iter_mut().enumerate() {
            *ty = self.handle_type(info, position).unwrap_or(*ty);
        }
        let id = self.builder.new_id();
        let parameters = self.builder.begin_function(id, Type::VOID, &types);
        self.mark_copied_parameters(function, &parameters);
        for (parameter, name) in parameters.iter().zip(&info.names) {
            // The driver puts this before a name that Clang takes for a keyword.
            self.builder.name(parameter.id, name.trim_start_matches("__clvk_"));
        }
        self.call_function(index, &parameters);
        self.builder.statement(Op::Return, &[]);
        self.builder.end_function();
        id
    }

    /// The type of an argument that is an image or a sampler. With opaque pointers, only the metadata tells.
    fn handle_type(&mut self, info: &KernelInfo, position: usize) -> Option<Type> {
        let name = info.base_type_names.get(position)?.strip_suffix("_t")?;
        let access = match info.access_qualifiers.get(position)?.as_str() {
            "read_only" => "ro",
            "write_only" => "wo",
            "read_write" => "rw",
            _ => return (name == "sampler").then_some(Type::SAMPLER),
        };
        Some(self.builder.types.get(Kind::Image(Image::parse(&format!("{name}_{access}"))?)))
    }

    fn describe_kernel(&mut self, id: Id, function: &Function) {
        let (name, info) = (&function.name, &function.kernel_info);
        // Clang has already turned what may be contracted into `mad`.
        self.set_mode(id, ExecutionMode::ContractionOff, &[]);
        if info.required_size.len() == 3 {
            self.set_mode(id, ExecutionMode::LocalSize, &info.required_size);
        }
        if info.size_hint.len() == 3 {
            self.set_mode(id, ExecutionMode::LocalSizeHint, &info.size_hint);
        }
        if info.sub_group_size.len() == 1 {
            self.builder.require_version(1);
            self.builder.require(Capability::SubgroupDispatch);
            self.set_mode(id, ExecutionMode::SubgroupSize, &info.sub_group_size);
        }

        // SPIR-V has no place for the following. Its consumers look for them in strings of these forms.
        if let Some((ty, is_signed)) = info.type_hint {
            const LANE_TYPES: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
            let types = &self.builder.types;
            let (lanes, is_unsigned) = (types.lanes(ty), types.is_int(ty) && !is_signed);
            if let Some(code) = LANE_TYPES.iter().position(|&lane| lane == types.lane(ty)) {
                self.set_mode(id, ExecutionMode::VecTypeHint, &[lanes << 16 | code as u32]);
            }
            if is_unsigned {
                self.builder.string(&format!("kernel_vec_type_hint.{name}.unsigned"));
            }
        }
        for (key, list) in [("kernel_arg_type", &info.type_names), ("kernel_arg_type_qual", &info.type_qualifiers)] {
            if !list.is_empty() {
                self.builder.string(&format!("{key}.{name}.{},", list.join(",")));
            }
        }
    }

    fn set_mode(&mut self, kernel: Id, mode: ExecutionMode, operands: &[u32]) {
        self.builder.emit(Section::ExecutionModes, Op::ExecutionMode, &[&[kernel, mode as u32], operands]);
    }
}
