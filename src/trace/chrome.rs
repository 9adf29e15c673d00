//! Formats records of the Chrome trace format. Each is on the path of a launch, so none goes through `fmt`.

/// A row of the trace: a thread's id, or for a queue a number above any thread's id.
pub type Track = u32;

/// A moment on a track. An arrow from or to it joins the slice that is open then.
#[derive(Clone, Copy)]
pub struct Point {
    pub track: Track,
    /// Nanoseconds on the host's clock.
    pub time: u64,
}

/// Records that have yet to be stored, each after a comma.
pub struct Records {
    pub bytes: Vec<u8>,
    /// The JSON with the process's id, which every record has between its phase and its track.
    process: String,
    arrows: u64,
}

impl Records {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), process: format!(r#"","pid":{},"tid":"#, std::process::id()), arrows: 0 }
    }

    /// Starts a slice, which the thread's next [`Self::end`] at the same depth ends. `arguments` are from [`argument`].
    /// The name is a span's, and needs no escaping.
    pub fn begin(&mut self, at: Point, name: &str, arguments: &[u8]) {
        self.open("B", at).raw(r#","name":""#).raw(name).raw("\"").close(arguments);
    }

    pub fn end(&mut self, at: Point, arguments: &[u8]) {
        self.open("E", at).close(arguments);
    }

    pub fn slice(&mut self, at: Point, nanoseconds: u64, category: &str, name: &str, arguments: &[u8]) {
        self.open("X", at).raw(r#","dur":"#).microseconds(nanoseconds);
        self.raw(r#","cat":""#).raw(category).raw("\"").name(name).close(arguments);
    }

    pub fn instant(&mut self, at: Point, name: &str, arguments: &[u8]) {
        self.open("i", at).name(name).close(arguments);
    }

    /// Starts a slice that may overlap others of its name. `id` pairs it with its end.
    pub fn begin_stage(&mut self, at: Point, name: &str, id: u64, arguments: &[u8]) {
        self.open("b", at).paired("stage", name, id).close(arguments);
    }

    pub fn end_stage(&mut self, at: Point, name: &str, id: u64) {
        self.open("e", at).paired("stage", name, id).close(&[]);
    }

    pub fn arrow(&mut self, name: &str, from: Point, to: Point) {
        self.arrows += 1;
        let id = self.arrows;
        self.open("s", from).paired("arrow", name, id).close(&[]);
        self.open("f", to).paired("arrow", name, id).raw(r#","bp":"e""#).close(&[]);
    }

    /// `kind` is `thread_name` or `process_name`.
    pub fn title(&mut self, kind: &str, track: Track, title: &str) {
        let mut arguments = Vec::new();
        argument(&mut arguments, "name", &title);
        self.open("M", Point { track, time: 0 }).name(kind).close(&arguments);
    }

    #[inline(always)]
    fn open(&mut self, phase: &str, at: Point) -> &mut Self {
        self.raw(",\n{\"ph\":\"").raw(phase);
        self.bytes.extend_from_slice(self.process.as_bytes());
        self.number(at.track.into()).raw(r#","ts":"#).microseconds(at.time)
    }

    /// The category and the name are ours, and need no escaping.
    #[inline(always)]
    fn paired(&mut self, category: &str, name: &str, id: u64) -> &mut Self {
        self.raw(r#","cat":""#).raw(category).raw(r#"","name":""#).raw(name).raw(r#"","id":"#).number(id)
    }

    fn name(&mut self, name: &str) -> &mut Self {
        value(&mut self.raw(r#","name":"#).bytes, &name);
        self
    }

    fn close(&mut self, arguments: &[u8]) {
        if let [_comma, arguments @ ..] = arguments {
            self.raw(r#","args":{"#).bytes.extend_from_slice(arguments);
            self.raw("}");
        }
        self.raw("}");
    }

    fn microseconds(&mut self, nanoseconds: u64) -> &mut Self {
        let digit = |place: u64| b'0' + (nanoseconds / place % 10) as u8;
        self.number(nanoseconds / 1000).bytes.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    #[inline(always)]
    fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }
}

/// Adds a member to the arguments of a record. `name` needs no escaping.
#[inline]
pub fn argument(arguments: &mut Vec<u8>, name: &str, content: &impl serde::Serialize) {
    [",\"", name, "\":"].iter().for_each(|part| arguments.extend_from_slice(part.as_bytes()));
    value(arguments, content);
}

fn value(bytes: &mut Vec<u8>, content: &impl serde::Serialize) {
    serde_json::to_writer(bytes, content).expect("strings and numbers can be written to memory");
}
