"""PPG in the waveform stage: its numbers are charted and judged as a monitor's are."""

from functools import partial

from fogward.analysis import ppg
from fogward.analysis.ppg import PpgAnalyser, Window
from fogward.analysis.sensor_rules import SensorState
from fogward.analysis.streams import Stream
from fogward.domain.limits import limits_for
from fogward.domain.wearables import MAXIM
from fogward.gateway.waveforms.lanes import Call, Lane, News, Plug
from fogward.store.rows import BY_ARRIVAL, Chunk, Envelope

SPAN_S, EVERY_S = 8, 2


class PpgPlug(Plug):
    kinds = (ppg.KIND,)

    def warm_up(self) -> None:
        ppg.warm_up()

    def open(self, first: Chunk, patient_id: str) -> Lane:
        return _PpgLane(self, first, patient_id)

    def chart(self, envelope: Envelope, window: Window, interval_s: float) -> None:
        found = {"pulse_rate": window.pulse_rate, "spo2": window.spo2}
        # Breathing is often unsure for a moment, so it is left to age. A finger that goes is gone.
        if window.resp_rate or window.quality == "absent":
            found["resp_rate"] = window.resp_rate
        numbers = {
            name: None if value is None else float(round(value))
            for name, value in found.items()
            if not self.monitor.sends_itself(envelope, name)
        }
        kept = {name: number for name, number in numbers.items() if number}
        if "spo2" in kept and not self._counts(envelope, kept["spo2"]):
            del kept["spo2"]
        self.store.log.add_readings(envelope, kept)
        self.monitor.take_ppg(envelope, numbers, interval_s)

    def _counts(self, envelope: Envelope, spo2: float) -> bool:
        """An uncalibrated SpO2 is charted only when it is low, so that no report is reassured."""
        watch = self.monitor.patients.get(envelope.patient_id or "")
        limit = (watch.vitals.limits if watch else limits_for(None))["spo2"]
        return self.monitor.calibration(envelope.source) is not None or limit.level(spo2) < 0


class _PpgLane(Lane):
    stream: Stream[PpgAnalyser]

    def __init__(self, plug: PpgPlug, first: Chunk, patient_id: str) -> None:
        analyser = PpgAnalyser(first.fs, first.samples.shape[1], SPAN_S, EVERY_S)
        super().__init__(first, patient_id, Stream(analyser, first.time))
        self._plug, self._last_good = plug, first.time
        self._window: Window | None = None

    def take(self, chunk: Chunk, news: News, *, again: bool) -> None:
        stream = self.stream
        stream.analyser.calibration = self._plug.monitor.calibration(self.source) or MAXIM
        stream.analyser.weights = self._plug.monitor.models.made(ppg.KIND, ppg.load)
        trust_time, interval_s = not chunk.flags & BY_ARRIVAL, max(EVERY_S, self.chunk_s)
        for samples in stream.pieces(chunk.time, chunk.samples, trust_time=trust_time):
            for window in stream.analyser.feed(samples):
                self._window, time = window, stream.zero + window.end
                if window.pulse_rate:
                    self._last_good = time
                # What a gap brings out is old by now, and must not show as live.
                if samples is chunk.samples and not again:
                    chart = partial(self._plug.chart, self.envelope(time), window, interval_s)
                    news.calls.append(chart)

    def state(self, chunk: Chunk) -> Call:
        window = self._window
        state = SensorState(
            "ppg",
            self.source,
            self.stream.end,
            self.arrived,
            self.chunk_s,
            window.quality if window else "starting",
            self._last_good,
            window.perfusion if window else None,
            window.spo2 if window else None,
            two_lights=chunk.samples.shape[1] == 2,
        )
        return partial(self._plug.monitor.take_sensor, self.patient_id, state, late=self.late)

    def finish(self, news: News) -> None:
        """Under two seconds are left, and they make no window."""
