//! The platform, its devices, and what they offer.

mod emulation;
mod features;
mod intel_code;
mod hardware;
mod platform;
mod profiles;
mod several_devices;
mod stub;
