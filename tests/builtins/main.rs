//! The built-in library, checked against answers worked out on the host.
