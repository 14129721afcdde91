//! Where the user of an application that has no terminal can read the driver's messages.

/// Sends text to logcat on Android, and to the debugger's output on Windows. Other systems have only standard error.
pub fn to_system_log(text: &str) {
    crate::system::messages::to_system_log(text);
}
