//! One call's packets, made into one run of audio: in order, with gaps filled, from one sender at a time.

use std::cell::OnceCell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dialtongue_core::Encoding;
use rtcp_types::Compound;
use rtp_types::RtpPacket;

use super::VIA;
use super::payload::{Coding, coding};
use crate::access::Caller;
use crate::failure::{Failure, Kind, Result};
use crate::gateways::reorder::Reorder;
use crate::gateways::{Arrival, LiveCall, count_bad_frame};
use crate::options::Options;
use crate::server::Server;
use crate::settings::duration;

/// The second byte of RTCP on the same port (RFC 5761).
const RTCP: std::ops::RangeInclusive<u8> = 192..=223;
/// A sequence number that moves by more than this has started afresh.
const IN_SEQUENCE: std::ops::RangeInclusive<i16> = -20..=3_000;
/// Another sender takes over once it has sent this many packets with none from the last.
const TAKEOVER_PACKETS: usize = 6;
/// Packets that cannot be decoded shed the call once there are this many in a row.
const MOST_UNKNOWN_PACKETS: usize = 25;
/// A gap is believed if it is no longer than this, beyond the time that really passed.
const GAP_SLACK_SECONDS: f64 = 0.5;
/// More silence than this at once would fill the call's mailbox, or pass for a recording.
const LONGEST_GAP_SECONDS: f64 = 8.0;
const LONGEST_GAP_BYTES: usize = 256 * 1024;
const QUIET: Duration = Duration::from_millis(200);

type Sender = (SocketAddr, u32);

struct Packet {
    sequence: u16,
    timestamp: u32,
    payload_type: u8,
    payload: Vec<u8>,
}

/// The packets of one sender.
struct Run {
    sender: Sender,
    highest: i64,
    reorder: Reorder<Packet>,
    /// The last audio's payload type and coding, and the timestamp and time at which it ended.
    last: Option<(u8, Coding, u32, Instant)>,
}

impl Run {
    fn number(&self, sender: Sender, sequence: u16) -> Option<i64> {
        let step = sequence.wrapping_sub(self.highest as u16) as i16;
        (sender == self.sender && IN_SEQUENCE.contains(&step)).then_some(self.highest + i64::from(step))
    }
}

pub struct Stream {
    caller: Caller,
    call_id: String,
    options: Options,
    /// The caller's word for the rate of L16, once it has been read.
    rate_hz: OnceCell<Result<Option<u32>>>,
    call: Option<LiveCall>,
    run: Option<Run>,
    rival: Vec<(Sender, Packet)>,
    unknown_packets: usize,
    opened: Instant,
    last_heard: Instant,
    /// On a port of its own: how long to wait for audio to start.
    first_packet: Option<Duration>,
    has_said_goodbye: bool,
}

impl Stream {
    pub fn new(caller: Caller, call_id: String, options: Options, first_packet: Option<Duration>) -> Self {
        let (opened, last_heard) = (Instant::now(), Instant::now());
        let (call, run, rival, unknown_packets, has_said_goodbye) = Default::default();
        Self {
            caller,
            call_id,
            options,
            rate_hz: OnceCell::new(),
            call,
            run,
            rival,
            unknown_packets,
            opened,
            last_heard,
            first_packet,
            has_said_goodbye,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.run.is_some()
    }

    pub fn is_listening(&self) -> bool {
        self.call.as_ref().is_none_or(LiveCall::is_listening)
    }

    pub fn receive(&mut self, server: &Arc<Server>, source: SocketAddr, datagram: &[u8]) {
        if datagram.get(1).is_some_and(|kind| RTCP.contains(kind)) {
            let ssrc = self.run.as_ref().map(|run| run.sender.1);
            let is_goodbye =
                |packet| matches!(packet, Ok(rtcp_types::Packet::Bye(bye)) if bye.ssrcs().any(|own| Some(own) == ssrc));
            self.has_said_goodbye |= Compound::parse(datagram).is_ok_and(|mut packets| packets.any(is_goodbye));
            return;
        }
        let Ok(packet) = RtpPacket::parse(datagram) else { return count_bad_frame(VIA) };
        let sender = (source, packet.ssrc());
        self.last_heard = Instant::now();
        // After a transfer, a goodbye is followed by another sender.
        self.has_said_goodbye &= self.run.as_ref().is_some_and(|run| run.sender == sender);
        if !self.is_listening() {
            return self.run.iter_mut().for_each(|run| run.sender = sender);
        }
        let (sequence, timestamp, payload_type) = (packet.sequence_number(), packet.timestamp(), packet.payload_type());
        self.place(server, sender, Packet { sequence, timestamp, payload_type, payload: packet.payload().into() });
    }

    fn place(&mut self, server: &Arc<Server>, sender: Sender, packet: Packet) {
        let begin = || Run { sender, highest: packet.sequence.into(), reorder: Reorder::default(), last: None };
        let run = self.run.get_or_insert_with(begin);
        if let Some(number) = run.number(sender, packet.sequence) {
            // A straggler does not show that its sender is still there.
            if number > run.highest {
                self.rival.clear();
            }
            run.highest = run.highest.max(number);
            run.reorder.push(number, packet);
            return self.play(server, false);
        }
        self.rival.retain(|(rival, _)| *rival == sender);
        self.rival.push((sender, packet));
        if self.rival.len() == TAKEOVER_PACKETS {
            self.play(server, true);
            self.run = None;
            std::mem::take(&mut self.rival).into_iter().for_each(|(sender, packet)| self.place(server, sender, packet));
        }
    }

    fn play(&mut self, server: &Arc<Server>, is_last: bool) {
        while let Some(packet) = self.run.as_mut().and_then(|run| run.reorder.pop(is_last)) {
            match self.decode(server, packet) {
                Ok(()) => self.unknown_packets = 0,
                Err(failure) => {
                    count_bad_frame(VIA);
                    self.unknown_packets += 1;
                    if self.unknown_packets == MOST_UNKNOWN_PACKETS {
                        self.open(server, Err(failure.clone())).shed(&failure);
                    }
                }
            }
        }
    }

    fn open(&mut self, server: &Arc<Server>, coding: Result<Coding>) -> &mut LiveCall {
        self.call.get_or_insert_with(|| {
            let (caller, call_id, options) = (&self.caller, Some(self.call_id.as_str()), self.options.clone());
            let format = coding.map(|coding| Some(coding.raw));
            LiveCall::open(server, Arrival { caller, via: VIA, call_id, options, format, tracks: None, notices: None })
        })
    }

    fn decode(
        &mut self,
        server: &Arc<Server>,
        Packet { timestamp, payload_type, mut payload, .. }: Packet,
    ) -> Result<()> {
        let last = self.run.as_ref().and_then(|run| run.last);
        let read_rate = || self.options.clone().over(&server.settings.defaults).get("rate");
        let rate_hz = self.rate_hz.get_or_init(read_rate).clone()?;
        let Some(found) = coding(payload_type, payload.len(), rate_hz)? else { return Ok(()) };
        // A packet's size tells its coding only when its type is new.
        let coding = last.filter(|last| last.0 == payload_type).map_or(found, |last| last.1);
        let Coding { raw, clock_hz } = coding;
        if !payload.len().is_multiple_of(raw.block().0) {
            return Err(Kind::Invalid.because(format!("the packets do not hold whole frames of {}", raw.encoding())));
        }
        if raw.encoding() == Encoding::Linear16 {
            payload.chunks_exact_mut(2).for_each(<[u8]>::reverse);
        }
        let gap_seconds = last.filter(|last| last.1.clock_hz == clock_hz).map_or(0.0, |(_, _, end, time)| {
            let seconds = f64::from(timestamp.wrapping_sub(end) as i32) / f64::from(clock_hz);
            if seconds < time.elapsed().as_secs_f64() + GAP_SLACK_SECONDS {
                seconds.clamp(0.0, LONGEST_GAP_SECONDS.min(raw.seconds_in(LONGEST_GAP_BYTES)))
            } else {
                0.0
            }
        });
        let call = self.open(server, Ok(coding));
        call.feed(0, Some(raw), &raw.silence(gap_seconds));
        call.feed(0, Some(raw), &payload);
        call.shed_if_full();

        let end = timestamp.wrapping_add((raw.seconds_in(payload.len()) * f64::from(clock_hz)).round() as u32);
        self.run.iter_mut().for_each(|run| run.last = Some((payload_type, coding, end, Instant::now())));
        Ok(())
    }

    /// Whether the call goes on. Nothing in RTP marks its end, but RTCP's goodbye does if it comes.
    pub fn sweep(&mut self, server: &Arc<Server>) -> bool {
        let (settings, quiet) = (&server.settings, self.last_heard.elapsed());
        if quiet > QUIET {
            self.play(server, true);
        }
        if server.life.stopping.is_cancelled() {
            self.call.iter_mut().for_each(|call| call.shed(&Failure::shutting_down()));
            return false;
        }
        let patience = match (self.has_begun(), self.has_said_goodbye) {
            (false, _) => self.first_packet.unwrap_or_default(),
            (true, true) => QUIET,
            (true, false) => duration(settings.rtp_idle_seconds),
        };
        if quiet > patience
            && self.has_begun()
            && self.is_listening()
            && !self.has_said_goodbye
            && self.first_packet.is_some()
        {
            // This may be hold, not the end. The audio so far gets its result, and any more is judged afresh.
            (self.call, self.run, self.first_packet) = (None, None, Some(duration(settings.idle_seconds)));
            return true;
        }
        quiet <= patience && self.opened.elapsed() < duration(settings.max_call_seconds)
    }
}
