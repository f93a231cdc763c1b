//! Seccomp's user notifications, as in seccomp_unotify(2): a system call waits for our reply.

#![expect(unsafe_code, reason = "only the C library libseccomp wraps these calls")]

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{Errno, retry_on_intr},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
    },
};
use seccompiler::sock_filter;

pub(super) struct Listener(OwnedFd);

pub(super) enum Reply {
    /// The kernel runs the call, under Landlock's rules.
    Continue,
    Done,
    Failed(Errno),
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
}

impl Listener {
    /// Binds the calling thread to `filter` for good. It does not allocate.
    pub(super) fn install(filter: &[sock_filter]) -> io::Result<Self> {
        let len = u16::try_from(filter.len()).map_err(|_| Errno::INVAL)?;
        let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut().cast() };
        // Without the second flag, a signal could make a call that was carried out start again.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: both `sock_filter` types have the kernel's layout, and it only reads the program.
        let descriptor = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }))
    }

    /// Hands the listener from the child to convene. It does not allocate.
    pub(super) fn send(self, socket: &UnixStream) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let descriptors = [self.0.as_fd()];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// `None` if the command never started.
    pub(super) fn receive(socket: &UnixStream) -> Option<Self> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        retry_on_intr(|| {
            recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
        })
        .ok()?;
        control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next().map(Self),
            _ => None,
        })
    }

    /// Waits for a call. `None` once every process under the filter has ended.
    pub(super) fn next(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut watched, None)).ok()?;
            if !watched[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: the struct holds only integers, and the kernel wants it zeroed.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request fills a `seccomp_notif`.
            match unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } {
                Ok(()) => return Some(call),
                // The caller was killed or interrupted meanwhile.
                Err(Errno::NOENT | Errno::INTR) => {}
                Err(_) => return None,
            }
        }
    }

    pub(super) fn reply(&self, id: u64, reply: Reply) {
        let (error, flags) = match reply {
            Reply::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Done => (0, 0),
            Reply::Failed(error) => (-error.raw_os_error(), 0),
            Reply::Opened { file, close_on_exec } => {
                let mut added = libc::seccomp_notif_addfd {
                    id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd().unsigned_abs(),
                    newfd: 0,
                    newfd_flags: if close_on_exec { libc::O_CLOEXEC.unsigned_abs() } else { 0 },
                };
                // SAFETY: this request reads a `seccomp_notif_addfd`.
                match unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut added) } {
                    Ok(()) => return,
                    Err(error) => (-error.raw_os_error(), 0),
                }
            }
        };
        let mut response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails if the caller is gone.
        let _ =
            retry_on_intr(|| unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) });
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` takes.
    unsafe fn ioctl<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        // SAFETY: the pointer is valid for a `T`, which the caller vouches for.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) } < 0 {
            return Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO));
        }
        Ok(())
    }
}
