//! Our ends of a program's standard streams. None of them blocks, so a program cannot stall us or deadlock with us.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags};

/// For standard output and standard error together.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// Standard input, as far as it has not been written.
pub struct InputPipe<'a> {
    /// Closed once all is written, which gives the program its end of file.
    pipe: Option<PipeWriter>,
    unwritten: &'a [u8],
}

impl<'a> InputPipe<'a> {
    /// Also gives the program's end: a pipe that already holds what fits of `input`, or `/dev/null` for no input.
    pub fn open(input: Option<&'a [u8]>) -> io::Result<(InputPipe<'a>, OwnedFd)> {
        let Some(unwritten) = input else {
            return Ok((InputPipe { pipe: None, unwritten: &[] }, File::open("/dev/null")?.into()));
        };
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        let mut input = InputPipe { pipe: Some(writer), unwritten };
        input.write()?;
        Ok((input, reader.into()))
    }

    /// Writes what fits now.
    pub fn write(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        while !self.unwritten.is_empty() {
            match pipe.write(self.unwritten) {
                Ok(count) => self.unwritten = &self.unwritten[count..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                // A program is free to stop reading.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                Err(error) => return Err(error),
            }
        }
        self.pipe = None;
        Ok(())
    }

    pub fn poll_fd(&self) -> Option<PollFd<'_>> {
        self.pipe.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::OUT))
    }
}

/// Standard output and standard error, as far as they have been read.
pub struct OutputPipes {
    pipes: [Option<PipeReader>; 2],
    pub bytes: [Vec<u8>; 2],
}

impl OutputPipes {
    /// Also gives the program's ends.
    pub fn new() -> io::Result<(OutputPipes, [PipeWriter; 2])> {
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&stdout, true)?;
        rustix::io::ioctl_fionbio(&stderr, true)?;
        let pipes = OutputPipes { pipes: [Some(stdout), Some(stderr)], bytes: Default::default() };
        Ok((pipes, [stdout_writer, stderr_writer]))
    }

    /// Reads what is there now. It never waits for the end, which a stray process could withhold.
    pub fn read(&mut self) -> io::Result<()> {
        for (pipe, bytes) in self.pipes.iter_mut().zip(&mut self.bytes) {
            let Some(reader) = pipe else { continue };
            let room = (MAX_OUTPUT_BYTES + 1).saturating_sub(bytes.len());
            match reader.take(room as u64).read_to_end(bytes) {
                Ok(count) if count < room => *pipe = None,
                // A full buffer is no end of file. Closing then would give the program an error to act on.
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn is_over_limit(&self) -> bool {
        self.bytes[0].len() + self.bytes[1].len() > MAX_OUTPUT_BYTES
    }

    pub fn poll_fds(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN))
    }
}
