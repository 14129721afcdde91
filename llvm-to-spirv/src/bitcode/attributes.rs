//! The attributes of functions, calls and their parameters. A *group* holds those of one parameter, and a *list* names
//! the groups of one function or call.

use std::rc::Rc;

use super::Reader;
use super::stream::Record;
use crate::error::{Result, malformed};
use crate::llvm::{Attributes, ParameterAttributes};

/// How an attribute is stored.
mod form {
    pub const FLAG: u64 = 0;
    pub const NUMBER: u64 = 1;
    pub const NO_TYPE: u64 = 5;
    pub const TYPE: u64 = 6;
}

mod key {
    pub const ALIGNMENT: u64 = 1;
    pub const BY_VALUE: u64 = 3;
    pub const WILL_RETURN: u64 = 61;
}

/// The slot of the function itself. Slot 0 is its result, and its parameters count from 1.
const FUNCTION_SLOT: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Group {
    slot: u32,
    will_return: bool,
    parameter: ParameterAttributes,
}

impl Reader<'_> {
    pub fn read_attribute_groups(&mut self) -> Result<()> {
        let mut record = Record::default();
        while self.stream.next_record(&mut record)? {
            let mut fields = record.fields();
            let number = fields.take()?;
            let mut group = Group { slot: fields.index()?, ..Group::default() };
            // LLVM sorts the other forms, ranges and strings, after these.
            while let Some(form @ (form::FLAG | form::NUMBER | form::NO_TYPE | form::TYPE)) = fields.optional() {
                let key = fields.take()?;
                let operand = if matches!(form, form::NUMBER | form::TYPE) { fields.take()? } else { 0 };
                match (form, key) {
                    (form::FLAG, key::WILL_RETURN) => group.will_return = true,
                    (form::TYPE, key::BY_VALUE) => group.parameter.by_value = Some(self.ty(operand)?),
                    (form::NUMBER, key::ALIGNMENT) if operand.is_power_of_two() => {
                        group.parameter.align = u32::try_from(operand).ok();
                    }
                    _ => {}
                }
            }
            self.attribute_groups.insert(number, group);
        }
        Ok(())
    }

    pub fn read_attribute_lists(&mut self) -> Result<()> {
        let mut record = Record::default();
        while self.stream.next_record(&mut record)? {
            let mut list = Attributes::default();
            for group in record.operands.iter().filter_map(|number| self.attribute_groups.get(number)) {
                match group.slot {
                    0 => {}
                    FUNCTION_SLOT => list.will_return = group.will_return,
                    slot => list.parameters.push((slot - 1, group.parameter)),
                }
            }
            list.parameters.sort_by_key(|&(position, _)| position);
            self.attribute_lists.push(Rc::new(list));
        }
        Ok(())
    }

    pub fn attribute_list(&self, number: u64) -> Result<Rc<Attributes>> {
        match self.attribute_lists.get(number as usize) {
            Some(list) => Ok(list.clone()),
            None => malformed(format!("attribute list {number} is not defined")),
        }
    }
}
