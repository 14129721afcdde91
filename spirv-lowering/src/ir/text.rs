//! The IR's text form, for people who debug the compiler.

use std::fmt::{self, Display, Formatter};

use super::*;

impl Function {
    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        match self.op(value) {
            Op::Const(bits) if ty == Ty::F32 => format!("{:?}f32", f32::from_bits(bits as u32)),
            Op::Const(bits) if ty == Ty::F64 => format!("{:?}f64", f64::from_bits(bits)),
            Op::Const(bits) if ty == Ty::Bool => (bits != 0).to_string(),
            Op::Const(bits) => format!("{}{}", ty.signed(bits), ty.name()),
            Op::Address(object, _) => format!("&{object:?}"),
            Op::Input(input) => format!("{input:?}"),
            _ => value.to_string(),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{:?} align {}", self.space, self.align)?;
        if self.lanes > 1 {
            write!(f, " x{}", self.lanes)?;
        }
        write!(f, "{}{}", if self.volatile { " volatile" } else { "" }, if self.invariant { " invariant" } else { "" })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Op::Int(op, Wrap::Wraps) => write!(f, "{op:?}"),
            Op::Int(op, Wrap::NoSigned) => write!(f, "{op:?}.nsw"),
            Op::Float(op, Contraction::Off) => write!(f, "F{op:?}"),
            Op::Float(op, Contraction::Allowed) => write!(f, "F{op:?}.contract"),
            Op::IntCompare(op) => write!(f, "{op:?}"),
            Op::FloatCompare(op) => write!(f, "F{op:?}"),
            Op::Cast(op) => write!(f, "{op:?}"),
            Op::Math(op) => write!(f, "{op:?}"),
            Op::Load(access) => write!(f, "Load[{access}]"),
            Op::Store(access) => write!(f, "Store[{access}]"),
            Op::Atomic(op, access) => write!(f, "Atomic{op:?}[{access}]"),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let edge = |edge: &Edge| format!("{}({})", edge.to, self.operands(&edge.args));
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            let params: Vec<_> =
                data.params.iter().map(|&param| format!("{param}: {}", self.ty(param).name())).collect();
            writeln!(f, "{block}({}):", params.join(", "))?;
            for &value in &data.insts {
                let Inst { op, ty, args, .. } = &self.values[value];
                writeln!(f, "    {value}: {} = {op} {}", ty.name(), self.operands(args))?;
            }
            match &data.terminator {
                Terminator::Jump(to) => writeln!(f, "    jump {}", edge(to)),
                Terminator::Branch(condition, [if_true, if_false]) => {
                    writeln!(f, "    if {} then {} else {}", self.operand(*condition), edge(if_true), edge(if_false))
                }
                Terminator::Return(values) => writeln!(f, "    return {}", self.operands(values)),
            }?;
        }
        Ok(())
    }
}
