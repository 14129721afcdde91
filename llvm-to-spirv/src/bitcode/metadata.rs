//! Metadata: the files of source lines, what kernels declare, and `#pragma unroll`.
//!
//! Nodes are numbered in order, and a function's own follow the module's. One node refers to another by its number plus
//! one, so that 0 can mean none.

use super::Reader;
use super::stream::{Bits, Record};
use crate::error::{Result, malformed};
use crate::llvm::{Body, ConstantKind, KernelInfo, Operation, Unroll, ValueId};
use crate::types::Type;

mod code {
    pub const VALUE: u64 = 2;
    pub const LIST: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_LIST: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED_LIST: u64 = 10;
    pub const FILE: u64 = 16;
    pub const SUBPROGRAM: u64 = 21;
    pub const LEXICAL_BLOCK: u64 = 22;
    pub const LEXICAL_BLOCK_FILE: u64 = 23;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
}

/// Clang gives a loop its place in the source and a few properties.
const MAX_LOOP_PROPERTIES: usize = 16;

pub enum Node<'a> {
    String(&'a [u8]),
    Value(Type, ValueId),
    List(Vec<u64>),
    File { name: u64 },
    Scope { file: u64 },
    Other,
}

impl<'a> Reader<'a> {
    pub fn read_metadata(&mut self) -> Result<()> {
        let mut record = Record::default();
        while self.stream.next_record(&mut record)? {
            let operand = |position: usize| record.operands.get(position).copied().unwrap_or(0);
            let node = match record.code {
                code::NAME | code::KIND | code::NAMED_LIST => continue,
                code::GLOBAL_ATTACHMENT | code::INDEX_OFFSET | code::INDEX => continue,
                code::STRINGS => {
                    self.read_strings(operand(0), operand(1), record.blob)?;
                    continue;
                }
                code::VALUE => Node::Value(self.ty(operand(0))?, operand(1) as ValueId),
                code::LIST | code::DISTINCT_LIST => Node::List(record.operands.clone()),
                code::FILE => Node::File { name: operand(1) },
                code::SUBPROGRAM => Node::Scope { file: operand(4) },
                code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE => Node::Scope { file: operand(2) },
                _ => Node::Other,
            };
            self.metadata.push(node);
        }
        Ok(())
    }

    /// The blob holds the strings' lengths, and from `offset` on their characters.
    fn read_strings(&mut self, count: u64, offset: u64, blob: &'a [u8]) -> Result<()> {
        let Some((lengths, mut characters)) = blob.split_at_checked(offset as usize) else {
            return malformed("the metadata strings are cut short");
        };
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            match characters.split_off(..lengths.variable(6)? as usize) {
                Some(string) => self.metadata.push(Node::String(string)),
                None => return malformed("the metadata strings are cut short"),
            }
        }
        Ok(())
    }

    pub fn read_metadata_kinds(&mut self) -> Result<()> {
        let mut record = Record::default();
        while self.stream.next_record(&mut record)? {
            let mut fields = record.fields();
            self.metadata_kinds.insert(fields.take()?, fields.text(64));
        }
        Ok(())
    }

    /// Reads what is attached to a function and to its instructions.
    pub fn read_attachments(&mut self, function: usize, body: &mut Body) -> Result<()> {
        let mut record = Record::default();
        let mut info = KernelInfo::default();
        while self.stream.next_record(&mut record)? {
            // Pairs of a kind and a node. If they are for an instruction, its position comes first.
            let (position, pairs) = record.operands.split_at(record.operands.len() % 2);
            for &[kind, node] in pairs.as_chunks().0 {
                let Some(kind) = self.metadata_kinds.get(&kind) else { continue };
                let list = self.list(node.wrapping_add(1));
                match position.first() {
                    None if self.module.functions[function].is_kernel => {
                        let work = list.iter().map(|&item| 1 + self.string(item).len() as u64).sum();
                        let kind = kind.clone();
                        self.stream.spend(work)?;
                        self.describe_kernel(&mut info, &kind, self.list(node.wrapping_add(1)));
                    }
                    Some(&position) if kind == "llvm.loop" => {
                        if let Some(instruction) = body.instructions.get_mut(position as usize)
                            && let Operation::Branch { unroll, .. } = &mut instruction.operation
                        {
                            *unroll = list.iter().take(MAX_LOOP_PROPERTIES).find_map(|&item| self.unroll(item));
                        }
                    }
                    _ => {}
                }
            }
        }
        self.module.functions[function].kernel_info = info;
        Ok(())
    }

    fn describe_kernel(&self, info: &mut KernelInfo, kind: &str, list: &[u64]) {
        let strings = || list.iter().map(|&item| String::from_utf8_lossy(self.string(item)).into_owned()).collect();
        let numbers = || list.iter().filter_map(|&item| self.number(item)).collect();
        match kind {
            "kernel_arg_name" => info.names = strings(),
            "kernel_arg_type" => info.type_names = strings(),
            "kernel_arg_base_type" => info.base_type_names = strings(),
            "kernel_arg_type_qual" => info.type_qualifiers = strings(),
            "kernel_arg_access_qual" => info.access_qualifiers = strings(),
            "reqd_work_group_size" => info.required_size = numbers(),
            "work_group_size_hint" => info.size_hint = numbers(),
            "intel_reqd_sub_group_size" => info.sub_group_size = numbers(),
            "vec_type_hint" => {
                if let &[example, is_signed] = list
                    && let Some(&Node::Value(ty, _)) = self.node(example)
                {
                    info.type_hint = Some((ty, self.number(is_signed) == Some(1)));
                }
            }
            _ => {}
        }
    }

    fn unroll(&self, property: u64) -> Option<Unroll> {
        let (&name, operands) = self.list(property).split_first()?;
        match self.string(name) {
            b"llvm.loop.unroll.disable" => Some(Unroll::Never),
            b"llvm.loop.unroll.enable" | b"llvm.loop.unroll.full" => Some(Unroll::Fully),
            b"llvm.loop.unroll.count" => match self.number(*operands.first()?)? {
                0 | 1 => Some(Unroll::Never),
                count => Some(Unroll::By(count)),
            },
            _ => None,
        }
    }

    /// The name of the file that holds a function or a block of statements.
    pub fn file_of_scope(&self, scope: u64) -> &'a [u8] {
        if let Some(&Node::Scope { file }) = self.node(scope)
            && let Some(&Node::File { name }) = self.node(file)
        {
            return self.string(name);
        }
        &[]
    }

    fn node(&self, reference: u64) -> Option<&Node<'a>> {
        self.metadata.get(reference.checked_sub(1)? as usize)
    }

    fn string(&self, reference: u64) -> &'a [u8] {
        if let Some(&Node::String(string)) = self.node(reference) { string } else { &[] }
    }

    fn list(&self, reference: u64) -> &[u64] {
        if let Some(Node::List(items)) = self.node(reference) { items } else { &[] }
    }

    fn number(&self, reference: u64) -> Option<u32> {
        let &Node::Value(_, value) = self.node(reference)? else { return None };
        match self.module.values.get(value as usize)?.kind {
            ConstantKind::Zero => Some(0),
            ConstantKind::Number(number) => Some(number as u32),
            _ => None,
        }
    }
}
