pub mod commands;
pub mod lookup;
pub mod object;
pub mod preview;
