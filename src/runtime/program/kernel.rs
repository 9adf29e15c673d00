//! Kernel objects: a kernel's code on each device, and the arguments for its next launch.

use super::{Attachment, Code};
use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;
use crate::runtime::{Context, Device, Memory, Program};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::{Arc, Weak};
use vulcl_interface::{Argument, ArgumentKind};

/// An argument's value, which always suits the argument's kind.
#[derive(Clone)]
pub enum Value {
    Unset,
    Bytes(SmallVec<[u8; 16]>),
    /// Only a launch keeps the buffer or image alive.
    Buffer(Weak<Memory>),
    /// An address in shared virtual memory, or of a buffer on the device. It need not lead anywhere.
    Pointer(u64),
    /// A null global or constant pointer.
    Null,
    /// A size in bytes, which the launch checks against the device.
    Local(usize),
}

pub struct Kernel {
    pub handle: Handle,
    attachment: Attachment,
    /// One for each device that the program was built for. There is at least one.
    codes: Vec<(Arc<Device>, Arc<Code>)>,
    /// One for each argument.
    pub values: Mutex<Vec<Value>>,
    /// The pointers given to `clSetKernelExecInfo`: to shared virtual memory, device addresses, and unified shared memory.
    pub further_pointers: Mutex<[Vec<u64>; 3]>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let (attachment, modules) = program.attach()?;
        let mut codes = Vec::new();
        for module in &modules {
            codes.extend(module.code(name)?.map(|code| (module.device().clone(), code)));
        }
        let Some((_, first)) = codes.first() else {
            bail!(CL_INVALID_KERNEL_NAME, "the program has no kernel {name:?}")
        };
        let arguments = &first.signature().arguments;
        let alike = codes.iter().all(|(_, code)| types(&code.signature().arguments).eq(types(arguments)));
        ensure!(
            alike && codes.len() == modules.len(),
            CL_INVALID_KERNEL_DEFINITION,
            "kernel `{name}` differs between devices"
        );
        let values = Mutex::new(vec![Value::Unset; arguments.len()]);
        Ok(Arc::new(Self { handle: Handle::default(), attachment, codes, values, further_pointers: Mutex::default() }))
    }

    /// Another kernel object, with the arguments set so far.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program(), self.name())?;
        copy.values.lock().clone_from(&self.values.lock());
        copy.further_pointers.lock().clone_from(&self.further_pointers.lock());
        Ok(copy)
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.attachment.0
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.program().context
    }

    /// What is the same on every device: the name, the arguments' kinds and the attributes.
    pub fn signature(&self) -> &vulcl_interface::Kernel {
        self.codes[0].1.signature()
    }

    pub fn name(&self) -> &str {
        &self.signature().name
    }

    pub fn code(&self, device: &Device) -> Result<&Arc<Code>> {
        let found = self.codes.iter().find(|(known, _)| std::ptr::eq(&**known, device));
        let unbuilt = || error!(CL_INVALID_PROGRAM_EXECUTABLE, "kernel `{}` wasn't built for {device}", self.name());
        found.map(|(_, code)| code).ok_or_else(unbuilt)
    }

    pub fn argument(&self, index: u32) -> Result<&Argument> {
        let arguments = &self.signature().arguments;
        let (name, count) = (self.name(), arguments.len());
        let why = || error!(CL_INVALID_ARG_INDEX, "kernel `{name}` has {count} arguments, so none is number {index}");
        arguments.get(index as usize).ok_or_else(why)
    }

    /// The index of the first argument that was never set.
    pub fn first_unset(&self) -> Option<usize> {
        self.values.lock().iter().position(|value| matches!(value, Value::Unset))
    }

    /// Names an argument for a message, as in "argument 2 `out` of kernel `saxpy`".
    pub fn describe(&self, index: usize) -> String {
        format!("argument {index} `{}` of kernel `{}`", self.signature().arguments[index].name, self.name())
    }

    /// The local memory that a launch would take with the arguments as they are.
    pub fn local_bytes(&self, code: &Code) -> u64 {
        place_local_arguments(code.signature(), &self.values.lock(), |_, _| {})
    }
}

/// Lays local arguments out after the kernel's own variables, telling `place` where each starts. Gives their end.
pub fn place_local_arguments(
    signature: &vulcl_interface::Kernel,
    values: &[Value],
    mut place: impl FnMut(&Argument, u64),
) -> u64 {
    let mut end = u64::from(signature.local_bytes);
    for (argument, value) in signature.arguments.iter().zip(values) {
        if let (ArgumentKind::Local { alignment }, Value::Local(size)) = (argument.kind, value) {
            let start = end.checked_next_multiple_of(alignment.into()).unwrap_or(end);
            place(argument, start);
            end = start.saturating_add(*size as u64);
        }
    }
    end
}

fn types(arguments: &[Argument]) -> impl Iterator<Item = (ArgumentKind, &str)> {
    arguments.iter().map(|argument| (argument.kind, argument.type_name.as_str()))
}
