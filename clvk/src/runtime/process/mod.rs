//! Living in the application's process: the driver's threads, the application's callbacks, forks, and the exit.

pub mod background;
pub mod callbacks;
pub mod compilers;
pub mod exit;
pub mod fork;
pub mod workers;
