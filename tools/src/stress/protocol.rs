//! What the command and a child say to each other: a request, then reports, each as a line of JSON.

use super::case::Case;
use super::rule::Violation;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A child reports at least this often.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    pub platform: Option<String>,
    pub device: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub choice: Choice,
    pub deadline: Duration,
    /// Without a case, the child only reports its target.
    pub case: Option<Case>,
}

/// The device that a child really got.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub platform: String,
    pub platform_version: String,
    /// The driver's file.
    pub library: String,
    pub device: String,
    pub driver_version: String,
    pub has_out_of_order: bool,
    pub has_doubles: bool,
    pub has_svm: bool,
    /// Whether it has `cl_khr_command_buffer` at the one version that the cases follow.
    pub has_command_buffers: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Target(Target),
    Alive,
    Violation(Violation),
    /// The case ran to its end.
    Finished,
    /// The case can't go on after the violations reported.
    Stopped,
    /// The case couldn't be tried, through no fault of the driver's.
    Unusable(String),
}

impl Target {
    pub fn lines(&self) -> [String; 2] {
        [
            format!("Platform: {}, {} ({})", self.platform, self.platform_version, self.library),
            format!("Device:   {}, driver {}", self.device, self.driver_version),
        ]
    }
}
