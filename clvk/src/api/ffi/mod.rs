//! What every entry point shares: typed pointers, property lists, query results, and the way back to C.

pub mod args;
pub mod boundary;
pub mod info;
pub mod offered;
pub mod property_list;
