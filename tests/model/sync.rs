//! The driver's `sync` module over shuttle, which decides at every operation which thread goes on.

pub use shuttle::sync::atomic;
use std::cell::Cell;
use std::ops::{Add, Deref, DerefMut};
use std::time::Duration;

#[derive(Default)]
pub struct Mutex<T>(shuttle::sync::Mutex<T>);

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    held: Option<shuttle::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, held: Some(self.0.lock().unwrap()) }
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(MutexGuard { mutex: self, held: Some(self.0.try_lock().ok()?) })
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked<R>(guard: &mut Self, run: impl FnOnce() -> R) -> R {
        guard.held = None;
        let result = run();
        *guard = guard.mutex.lock();
        result
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

#[derive(Debug, Default)]
pub struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<T>) {
        guard.held = Some(self.0.wait(guard.held.take().unwrap()).unwrap());
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<T>, mut condition: impl FnMut(&mut T) -> bool) {
        while condition(guard) {
            self.wait(guard);
        }
    }

    /// The time runs out after other threads have gone any distance.
    pub fn wait_while_until<T>(&self, guard: &mut MutexGuard<T>, condition: impl FnOnce(&mut T) -> bool, _: Instant) {
        if condition(guard) {
            MutexGuard::unlocked(guard, shuttle::thread::yield_now);
        }
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// The layer's threads never end, so they are detached tasks, which a run doesn't wait for.
pub fn spawn(_name: &str, run: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    drop(shuttle::future::spawn(async move { run() }));
    Ok(())
}

/// It catches nothing: a panic must fail the test, and shuttle ends detached tasks by unwinding them.
pub fn catch_unwind<T>(run: impl FnOnce() -> T) -> std::thread::Result<T> {
    Ok(run())
}

// All of a run's threads share one of the system's.
std::thread_local!(static NOW: Cell<Duration> = const { Cell::new(Duration::from_secs(1)) });

/// A microsecond passes at each look, so polling ends after a few rounds and a run can be repeated.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Instant(pub Duration);

impl Instant {
    pub fn now() -> Self {
        Self(NOW.replace(NOW.get() + Duration::from_micros(1)))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0 + later)
    }
}

pub fn sleep(time: Duration) {
    NOW.set(NOW.get() + time);
    shuttle::thread::yield_now();
}

/// A thread's flag, with the methods that the standard library gives a thread-local `Cell`.
pub struct Flag(pub &'static shuttle::thread::LocalKey<Cell<bool>>);

impl Flag {
    pub fn get(&self) -> bool {
        self.0.with(Cell::get)
    }

    pub fn set(&self, value: bool) {
        self.replace(value);
    }

    pub fn replace(&self, value: bool) -> bool {
        self.0.with(|flag| flag.replace(value))
    }
}

macro_rules! flag {
    (static $name:ident: $type:ty = const $value:block) => {
        static $name: $crate::sync::Flag = {
    shuttle::thread_local!(static KEY: $type = $value);
            $crate::sync::Flag(&KEY)
        };
    };
}

pub(crate) use flag as thread_local;
