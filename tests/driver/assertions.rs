//! The standard assertions, which here hold only where [results are checked](support::checks_results).
//!
//! On the stub of i915 no kernel runs. A test there goes on past a wrong result, and so makes all its Vulkan calls. It
//! still fails on an error of a wrapped OpenCL call, a validation message, a crash or a hang.

macro_rules! assert {
    ($condition:expr $(,)?) => {
        assert!($condition, "assertion failed: {}", stringify!($condition))
    };
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            false if support::checks_results() => panic!($($message)+),
            _ => {}
        }
    };
}

macro_rules! assert_eq {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        match (&$left, &$right) {
            (left, right) if support::checks_results() => std::assert_eq!(*left, *right $(, $($message)*)?),
            _ => {}
        }
    };
}

macro_rules! assert_ne {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        match (&$left, &$right) {
            (left, right) if support::checks_results() => std::assert_ne!(*left, *right $(, $($message)*)?),
            _ => {}
        }
    };
}
