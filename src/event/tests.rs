//! The event layer on a device that the tests step by hand.
