import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;
import one.profiler.AsyncProfiler;
import one.profiler.Counter;
import one.profiler.Events;
import one.profiler.Recording;
import one.profiler.Span;

/** async-profiler's own Java API, on Belay's library. */
public final class AsyncProfilerTest {
    public static void main(String[] arguments) throws Exception {
        Check.equal(0L, Span.start(), "a span's start, before there may be a library");
        AsyncProfiler profiler = AsyncProfiler.getInstance();
        Check.equal(Check.run(Check.built("bin/belay"), "--version").split("\\s")[1], profiler.getVersion(),
                "version");
        Check.fails(IllegalStateException.class, "Profiler is not active", profiler::stop);
        Check.fails(IllegalArgumentException.class, "soon", () -> profiler.execute("start,interval=soon"));

        profiler.start(Events.CPU, 2_000_000);
        profiler.addThread(Thread.currentThread());
        Work.burn();
        profiler.stop();
        long first = profiler.getSamples();
        Check.that(first > 0, "samples");
        profiler.resume(Events.CPU, 2_000_000);
        Work.burn();
        profiler.stop();
        Check.that(profiler.getSamples() > first, "resume to keep the samples");

        Check.contains(profiler.dumpCollapsed(Counter.SAMPLES), "AsyncProfilerTest.main;Work.burn");
        Check.contains(profiler.dumpTraces(10), "--- Execution profile ---");
        Check.contains(profiler.dumpFlat(10), "Work.churn");
        Check.contains(Check.text(profiler.dumpOtlp(Counter.TOTAL)), "Work.burn");
        Check.equal("OK", profiler.execute("file=cpu.html"), "the answer to a dump into a file");
        Check.fails(IOException.class, "open", () -> profiler.execute("file=missing/cpu.html"));

        profiler.start(Events.ALLOC, 1 << 20);
        Work.allocate();
        profiler.stop();
        String allocations = profiler.dumpCollapsed(Counter.TOTAL);
        Check.contains(allocations, "Work.allocate;byte[]");
        Check.that(!allocations.contains("Work.churn"), "start to clear the samples");

        // This class lacks the natives of Grafana's fork, so its recordings must suit jfrconv.
        profiler.execute("start,event=cpu,file=cpu.jfr");
        Work.burn();
        profiler.stop();
        Check.that(Readers.jfrconv("cpu.jfr", "cpu") > 0, "samples in the recording");
        recordsSpans(profiler);
        recordsNativeEvents(profiler);
    }

    // The session's own file, and one that is written whole.
    static void recordsNativeEvents(AsyncProfiler profiler) throws Exception {
        profiler.execute("start,nativemem=64k,nativelock=0,file=native.jfr");
        List<ByteBuffer> kept = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            kept.add(ByteBuffer.allocateDirect(1 << 20));
            new Deflater().end();
        }
        profiler.stop();
        profiler.execute("dump,file=whole.jfr");
        for (String file : new String[] {"native.jfr", "whole.jfr"}) {
            long unfreed = Readers.belay(file, "--leak --total");
            long all = Readers.belay(file, "-e nativemem --total");
            Check.that(unfreed >= kept.size() << 20 && all > unfreed + (2 << 20), unfreed + " of " + all + " unfreed");
            Check.equal(all, Readers.jfrconv(file, "nativemem --total"), "jfrconv's native bytes");
            Check.equal(unfreed, Readers.jfrconv(file, "nativemem --leak --tail 0 --total"), "jfrconv's leak");
            Check.equal(Readers.belay(file, "-e nativelock --total"), Readers.jfrconv(file, "nativelock --total"),
                    "jfrconv's native waits");
        }
        tracesCalls(profiler);
    }

    static void tracesCalls(AsyncProfiler profiler) throws Exception {
        profiler.execute("start,trace=java.util.Properties.setProperty,file=trace.jfr");
        for (int i = 0; i < 100; i++) new java.util.Properties().setProperty("a", "b");
        profiler.stop();
        Check.equal(100L, Readers.belay("trace.jfr", "-e trace"), "belay's count of calls");
        Check.equal(100L, Readers.jfrconv("trace.jfr", "trace"), "jfrconv's count of calls");
    }

    static void recordsSpans(AsyncProfiler profiler) throws Exception {
        Check.equal(Recording.STOPPED, Recording.state(), "the state");
        profiler.execute("start,event=cpu,file=spans.jfr");
        Check.equal(Recording.RUNNING, Recording.state(), "the state");
        long start = Span.start();
        Work.burn();
        Span.endIfProfiled(start, "GET /busy");
        Span.emitIfProfiled(Recording.timestamp() + 1_000_000_000, Recording.timestamp(), "not sampled");
        Span.emit(start, start + 1234, "brief");
        Span.emit(start, start - 1, "backwards");
        Span.end(Span.start(), null);
        Work.allocate();
        profiler.stop();
        String events = Check.run(System.getProperty("java.home") + "/bin/jfr", "print", "--json", "--events",
                "profiler.Span", "spans.jfr");
        Check.equal(4, events.split("profiler.Span").length, "the pieces between three spans in " + events);
        Check.contains(events.replace("\\/", "/"), "GET /busy");
        Check.contains(events, "PT0.000001234S");
        Check.contains(profiler.execute("metrics"), "spans_cut 1\n");
        String slow = profiler.execute("collapsed,event=cpu,slowerthan=50ms");
        Check.contains(slow, "Work.burn");
        Check.that(!slow.contains("Work.allocate"), "only the samples inside the span");
    }
}
