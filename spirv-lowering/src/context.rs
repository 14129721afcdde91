//! What a pass may know besides the function that it works on.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::checks::SourceLine;
use crate::error::{Error, Result};
use crate::ir::{Function, FunctionId, Input, Op, Value, Variable, VariableData};
use crate::{ArgFacts, ArgKind, Data, ImageAccess, ImageShape, Kernel, Target, Variant};

/// The program's other functions.
pub trait Callees {
    /// A function's body, ready to be inlined.
    fn body(&self, id: FunctionId) -> Result<&Function>;

    /// Whether it is a builtin that is a function of its arguments alone.
    fn is_pure(&self, id: FunctionId) -> bool;

    /// Whether it is a function of the builtin library.
    fn is_builtin(&self, id: FunctionId) -> bool;

    /// The device that the program is linked for.
    fn target(&self) -> &Target;

    /// The library's arithmetic on denormal doubles, and its body with everything inlined.
    fn denormal_arithmetic(&self) -> Result<(FunctionId, &Function)>;
}

/// One variant of a kernel, on one target.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub target: &'a Target,
    pub kernel: &'a Kernel,
    pub variant: &'a Variant,
    pub variables: &'a PrimaryMap<Variable, VariableData>,
    pub data: &'a Data,
    pub debug_info: &'a DebugInfo,
}

/// What a checked shader's reports say of the source.
#[derive(Default)]
pub struct DebugInfo {
    /// By the number in an [`Op::At`].
    pub lines: Vec<Option<SourceLine>>,
    pub variables: FxHashMap<Variable, String>,
    /// The local memory of the work-group functions, once one is read.
    pub group_scratch: Option<Variable>,
}

/// What the kernel and the variant say of an image argument.
pub struct ImageArg {
    pub arg: u32,
    /// As it is bound.
    pub shape: ImageShape,
    pub access: ImageAccess,
    pub order: u32,
    pub channel_type: u32,
    pub in_buffer: bool,
    pub levels: u8,
}

impl Launch<'_> {
    /// The argument that an image's handle stands for.
    pub fn image(&self, func: &Function, handle: Value) -> Result<ImageArg> {
        let Op::Input(Input::Image(arg)) = func.op(handle) else {
            return Err(Error::Unsupported("an image that is chosen at run time, or kept in memory".into()));
        };
        match (self.kernel.args[arg as usize].kind, self.variant.args[arg as usize]) {
            (ArgKind::Image { shape, access }, ArgFacts::Image { order, channel_type, in_buffer, levels }) => {
                let shape = if in_buffer { ImageShape::Buffer } else { shape };
                Ok(ImageArg { arg, shape, access, order, channel_type, in_buffer, levels })
            }
            _ => Err(Error::Invalid(format!("the variant has no image for argument {arg}"))),
        }
    }
}
