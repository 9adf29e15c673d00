//! The platform, its devices, and what they offer.

mod drift;
mod emulation;
mod features;
mod hardware;
mod intel_code;
mod platform;
mod profiles;
mod several_devices;
mod stub;
