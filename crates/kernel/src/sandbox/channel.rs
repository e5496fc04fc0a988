//! Lines of JSON, and now and then file descriptors, between the sandbox and its parent.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) struct Channel {
    reader: BufReader<UnixStream>,
    writer: UnixStream,
}

impl Channel {
    pub(crate) fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self {
            reader: BufReader::new(stream.try_clone()?),
            writer: stream,
        })
    }

    /// Only one of the two may go on to read.
    pub(crate) fn duplicate(&self) -> io::Result<Self> {
        Self::new(self.writer.try_clone()?)
    }

    pub(crate) fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        (&self.writer).write_all(&line)
    }

    /// `None` once the other side has closed.
    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let mut line = String::new();
        if self.reader.read_line(&mut line)? == 0 {
            return Ok(None);
        }
        Ok(Some(serde_json::from_str(&line)?))
    }

    pub(crate) fn send_descriptors(&self, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let numbers: Vec<_> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
        let rights = [ControlMessage::ScmRights(&numbers)];
        sendmsg::<()>(
            self.writer.as_raw_fd(),
            &[IoSlice::new(b"\n")],
            &rights,
            MsgFlags::empty(),
            None,
        )?;
        Ok(())
    }

    /// They must be the first thing that the other side sends in its turn, since reading ahead
    /// would discard them. There are none if it has closed.
    #[allow(unsafe_code)]
    pub(crate) fn receive_descriptors(&mut self) -> io::Result<Vec<OwnedFd>> {
        let mut byte = [0];
        let mut data = [IoSliceMut::new(&mut byte)];
        let mut space = nix::cmsg_space!([RawFd; 2]);
        let mut numbers = Vec::new();
        loop {
            match recvmsg::<()>(
                self.writer.as_raw_fd(),
                &mut data,
                Some(&mut space),
                MsgFlags::MSG_CMSG_CLOEXEC,
            ) {
                Err(Errno::EINTR) => continue,
                message => {
                    for control in message?.cmsgs()? {
                        if let ControlMessageOwned::ScmRights(received) = control {
                            numbers.extend(received);
                        }
                    }
                }
            }
            // SAFETY: the kernel has just opened these for this process, and nothing else owns them.
            return Ok(numbers
                .into_iter()
                .map(|number| unsafe { OwnedFd::from_raw_fd(number) })
                .collect());
        }
    }

    pub(crate) fn close(&self) {
        let _ = self.writer.shutdown(Shutdown::Both);
    }
}
