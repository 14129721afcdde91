//! LLVM's bitstream container: nested blocks of records, each a code and a list of numbers.
//!
//! A record is either written out in full, or follows an *abbreviation* that the stream defined earlier and that says
//! how each of its numbers is encoded. See "LLVM Bitcode File Format" in LLVM's documentation.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::error::{Result, malformed};

const MAGIC: &[u8] = b"BC\xC0\xDE";

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// The block that defines abbreviations for other blocks, and its record that names which.
const BLOCK_INFO: u64 = 0;
const SET_BLOCK_ID: u64 = 1;

const SIX_BIT_CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Reads numbers from bytes, lowest bit first.
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, position: 0 }
    }

    /// A number of `width` bits, at most 32.
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let end = self.position + width as usize;
        if end > self.bytes.len() * 8 {
            return malformed("it is cut short");
        }
        let rest = &self.bytes[self.position / 8..];
        let window = match rest.first_chunk() {
            Some(&window) => u64::from_le_bytes(window),
            None => rest.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        let value = window >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Ok(value)
    }

    /// A number in chunks of `width` bits, of which the top one says that another chunk follows.
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        while shift < u64::BITS {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        malformed("a number has more than 64 bits")
    }

    /// Whole bytes that start and end on a multiple of 32 bits, with padding.
    fn aligned_bytes(&mut self, count: u64) -> Result<&'a [u8]> {
        let start = self.position.next_multiple_of(32) / 8;
        let bytes =
            self.bytes.get(start..).zip(usize::try_from(count).ok()).and_then(|(rest, count)| rest.get(..count));
        let Some(bytes) = bytes else { return malformed("it is cut short") };
        self.position = (start + bytes.len()).next_multiple_of(4) * 8;
        Ok(bytes)
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Character,
    /// A count, and so many numbers in the encoding that comes next.
    Array,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

/// A block that has been entered.
struct Scope {
    id_width: u32,
    words: u64,
    abbreviations: Vec<Abbreviation>,
}

#[derive(Default)]
pub struct Record<'a> {
    pub code: u64,
    pub operands: Vec<u64>,
    pub blob: &'a [u8],
}

impl Record<'_> {
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.operands)
    }
}

/// The operands of a record that are still to be read.
pub struct Fields<'r>(pub &'r [u64]);

impl Fields<'_> {
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub fn take(&mut self) -> Result<u64> {
        self.optional().map_or_else(|| malformed("a record has too few operands"), Ok)
    }

    /// An operand that numbers something, such as a value or a block.
    pub fn index(&mut self) -> Result<u32> {
        self.take().map(|operand| operand as u32)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Up to `count` operands, as the characters of a string.
    pub fn text(&mut self, count: u64) -> String {
        let (text, rest) = self.0.split_at(count.min(self.0.len() as u64) as usize);
        self.0 = rest;
        String::from_utf8_lossy(&text.iter().map(|&character| character as u8).collect::<Vec<_>>()).into_owned()
    }
}

pub enum Entry {
    /// A block with this id has been entered. It must be read to its end, or skipped.
    Block(u64),
    Record,
    End,
}

pub struct Stream<'a> {
    bits: Bits<'a>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The abbreviations that every block with a given id starts with.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
    /// How many more operands and the like may be produced. Some take no bits, so the input's end is no bound.
    allowance: u64,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return malformed("it is not LLVM bitcode");
        }
        Ok(Stream {
            bits: Bits { bytes, position: 8 * MAGIC.len() },
            scope: Scope { id_width: 2, words: 0, abbreviations: Vec::new() },
            outer_scopes: Vec::new(),
            shared: FxHashMap::default(),
            allowance: 16 * bytes.len() as u64 + (1 << 20),
        })
    }

    /// Counts work against a bound that is proportional to the input's size.
    pub fn spend(&mut self, work: u64) -> Result<()> {
        match self.allowance.checked_sub(work) {
            Some(rest) => self.allowance = rest,
            None => return malformed("it describes far more than its size allows"),
        }
        Ok(())
    }

    /// The next entry of the current block. A record is put in `record`.
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        loop {
            match self.bits.fixed(self.scope.id_width)? {
                END_BLOCK => return self.leave_block().map(|()| Entry::End),
                ENTER_BLOCK => match self.enter_block()? {
                    BLOCK_INFO => self.read_block_info(record)?,
                    id => return Ok(Entry::Block(id)),
                },
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.read_abbreviation()?;
                    self.scope.abbreviations.push(abbreviation);
                }
                id => return self.read_record(id, record).map(|()| Entry::Record),
            }
        }
    }

    /// Reads the next record, skipping inner blocks. At the end of the current block it gives `false`.
    pub fn next_record(&mut self, record: &mut Record<'a>) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Block(_) => self.skip_block()?,
                Entry::Record => return Ok(true),
                Entry::End => return Ok(false),
            }
        }
    }

    /// Leaves the block that has just been entered.
    pub fn skip_block(&mut self) -> Result<()> {
        self.bits.aligned_bytes(4 * self.scope.words)?;
        self.leave_block()
    }

    fn enter_block(&mut self) -> Result<u64> {
        let (id, id_width) = (self.bits.variable(8)?, self.bits.variable(4)?);
        if !(2..=32).contains(&id_width) {
            return malformed(format!("a block's abbreviation ids have {id_width} bits"));
        }
        self.bits.align();
        let words = self.bits.fixed(32)?;
        let abbreviations = self.shared.get(&id).cloned().unwrap_or_default();
        self.spend(abbreviations.len() as u64)?;
        let inner = Scope { id_width: id_width as u32, words, abbreviations };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, inner));
        Ok(id)
    }

    fn leave_block(&mut self) -> Result<()> {
        self.bits.align();
        match self.outer_scopes.pop() {
            Some(outer) => self.scope = outer,
            None => return malformed("a block ends that never began"),
        }
        Ok(())
    }

    fn read_block_info(&mut self, record: &mut Record<'a>) -> Result<()> {
        let mut described = BLOCK_INFO;
        loop {
            match self.bits.fixed(self.scope.id_width)? {
                END_BLOCK => return self.leave_block(),
                ENTER_BLOCK => return malformed("the block of abbreviations holds another block"),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.read_abbreviation()?;
                    self.shared.entry(described).or_default().push(abbreviation);
                }
                id => {
                    self.read_record(id, record)?;
                    if record.code == SET_BLOCK_ID {
                        described = record.fields().take()?;
                    }
                }
            }
        }
    }

    fn read_abbreviation(&mut self) -> Result<Abbreviation> {
        let mut encodings = Vec::new();
        for _ in 0..self.bits.variable(5)? {
            if self.bits.fixed(1)? == 1 {
                encodings.push(Encoding::Literal(self.bits.variable(8)?));
                continue;
            }
            encodings.push(match self.bits.fixed(3)? {
                kind @ (1 | 2) => match (kind, self.bits.variable(5)?) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ 1..=32) => Encoding::Fixed(width as u32),
                    (2, width @ 2..=32) => Encoding::Variable(width as u32),
                    (_, width) => return malformed(format!("an abbreviation has a field of {width} bits")),
                },
                3 => Encoding::Array,
                4 => Encoding::Character,
                5 => Encoding::Blob,
                kind => return malformed(format!("an abbreviation has the unknown encoding {kind}")),
            });
        }
        Ok(encodings.into())
    }

    fn read_record(&mut self, id: u64, record: &mut Record<'a>) -> Result<()> {
        record.operands.clear();
        record.blob = &[];
        if id == UNABBREVIATED_RECORD {
            record.code = self.bits.variable(6)?;
            return self.read_array(Encoding::Variable(6), &mut record.operands);
        }
        let Some(abbreviation) = self.scope.abbreviations.get((id - FIRST_ABBREVIATION) as usize).cloned() else {
            return malformed(format!("abbreviation {id} is not defined"));
        };
        self.spend(abbreviation.len() as u64)?;
        let mut encodings = abbreviation.iter().copied();
        record.code = self.read_number(encodings.next().unwrap_or(Encoding::Blob))?;
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => self.read_array(encodings.next().unwrap_or(Encoding::Blob), &mut record.operands)?,
                Encoding::Blob => {
                    let length = self.bits.variable(6)?;
                    record.blob = self.bits.aligned_bytes(length)?;
                }
                _ => record.operands.push(self.read_number(encoding)?),
            }
        }
        Ok(())
    }

    fn read_array(&mut self, element: Encoding, operands: &mut Vec<u64>) -> Result<()> {
        let count = self.bits.variable(6)?;
        self.spend(count)?;
        for _ in 0..count {
            operands.push(self.read_number(element)?);
        }
        Ok(())
    }

    fn read_number(&mut self, encoding: Encoding) -> Result<u64> {
        match encoding {
            Encoding::Literal(value) => Ok(value),
            Encoding::Fixed(width) => self.bits.fixed(width),
            Encoding::Variable(width) => self.bits.variable(width),
            Encoding::Character => Ok(SIX_BIT_CHARACTERS[self.bits.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => malformed("an abbreviation lacks a number where one is needed"),
        }
    }
}
