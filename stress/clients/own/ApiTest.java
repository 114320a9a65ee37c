import belay.Belay;
import belay.Labels;
import java.io.File;
import java.io.IOException;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Belay's Java API, with the library from its jar or, given an argument, from -agentpath. */
public final class ApiTest {
    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            // Unpacking the jar's library would fail.
            System.setProperty("os.arch", "none");
        } else {
            reportsALibraryThatCannotBeLoaded();
            profiles();
            filtersThreads();
            refusesBadLabels();
            Check.equal(0, new File(".").list((folder, name) -> name.endsWith(".so")).length,
                    "copies left behind");
        }
        labelsSamples();
        labelsFollowVirtualThreads();
        SpanTest.run();
    }

    static void reportsALibraryThatCannotBeLoaded() {
        System.setProperty("belay.library", "missing.so");
        for (int i = 0; i < 2; i++) Check.fails(UnsatisfiedLinkError.class, "missing.so", Belay::start);
        System.clearProperty("belay.library");
        String processor = System.setProperty("os.arch", "ppc64le");
        Check.fails(UnsatisfiedLinkError.class, "Linux amd64 and Linux aarch64, not on Linux ppc64le", Belay::start);
        System.setProperty("os.arch", processor);
    }

    static void profiles() throws Exception {
        Check.fails(IllegalStateException.class, "Profiler is not active", Belay::stop);
        Check.fails(IllegalArgumentException.class, "soon", () -> Belay.start("cpu=soon"));
        Belay.start();
        Check.fails(IllegalStateException.class, "Profiler already started", Belay::start);
        Work.burn();
        Check.contains(Belay.execute("status"), "Profiling is running");
        Check.contains(Check.text(Belay.dump("collapsed")), "ApiTest.profiles;Work.burn");
        Belay.stop();

        Belay.dump(Paths.get("100%p of it.collapsed"), "threads");
        Check.contains(Check.read("100%p of it.collapsed"), "[main tid=");
        Check.fails(IOException.class, "open", () -> Belay.dump(Paths.get("missing/profile.html")));
        Check.fails(IllegalArgumentException.class, "comma", () -> Belay.dump(Paths.get("a,b.html")));
    }

    static void filtersThreads() {
        Check.that(!Belay.addThread(new Thread()), "a thread that has not started to be refused");
        Check.that(Belay.addThread(Thread.currentThread()), "this thread to be added");
        Belay.start("filter", "cpu=2ms", "alloc");
        Work.burn();
        Belay.removeThread(Thread.currentThread());
        Work.allocate();
        Belay.stop();
        Check.contains(Check.text(Belay.dump("collapsed", "cpu")), "ApiTest.filtersThreads;Work.burn");
        Check.that(!Check.text(Belay.dump("collapsed", "alloc")).contains("Work.allocate"), "no later samples");
    }

    static void refusesBadLabels() throws Exception {
        Class<IllegalArgumentException> bad = IllegalArgumentException.class;
        Check.fails(bad, "no value", () -> Labels.of("key"));
        Check.fails(bad, "empty", () -> Labels.of("", "value"));
        Check.fails(bad, "NUL", () -> Labels.of("key", "a\0b"));
        Check.fails(NullPointerException.class, "null", () -> Labels.of("key", null));
        try (Labels full = Labels.of("k", filler(253))) {
            Check.fails(bad, "[k, x] take 259 bytes, and a thread's may take at most 256",
                    () -> Labels.of("x", ""));
            ExecutorService other = Executors.newSingleThreadExecutor();
            other.submit(() -> Check.fails(IllegalStateException.class, "thread main", full::close)).get();
            other.shutdown();
            Check.that(full.isActive(), "a refusal to leave the scope open");
        }
    }

    static void labelsSamples() throws Exception {
        try (Labels early = Labels.of("tenant", "café 🧗", "route", "/")) {
            Belay.start("cpu=2ms", "alloc");
            try (Labels inner = Labels.of("route", "/cart", "user", "7")) {
                nested();
            }
            outer();
            Labels forgotten = Labels.of("left", "open");
            early.close();
            Check.that(!forgotten.isActive(), "an inner scope to end with its outer one");
            forgotten.close();
        }
        unlabelled();
        try (Labels full = Labels.of("k", filler(253))) {
            largest();
        }
        Belay.stop();

        for (String event : new String[] {"event=cpu", "event=alloc"}) {
            Pprof profile = new Pprof(Belay.dump("pprof", event));
            Check.equal(
                    "[{route=/cart, tenant=café 🧗, user=7}]", profile.labelsUnder("ApiTest.nested"), event);
            Check.equal("[{route=/, tenant=café 🧗}]", profile.labelsUnder("ApiTest.outer"), event);
            Check.equal("[{}]", profile.labelsUnder("ApiTest.unlabelled"), event);
            Check.equal("[{k=" + filler(253) + "}]", profile.labelsUnder("ApiTest.largest"), event);
        }
        Check.contains(Check.text(Belay.dump("otlp")), "café 🧗");
    }

    static void labelsFollowVirtualThreads() throws Exception {
        ExecutorService threads;
        try {
            threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
                              .invoke(null);
        } catch (NoSuchMethodException beforeJdk21) {
            return;
        }
        // So the inner thread runs on the carrier that the outer one left with its scope open.
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "1");
        Belay.start("alloc");
        Callable<?> outer = () -> {
            try (Labels labels = Labels.of("virtual", "outer")) {
                Check.that(labels.isActive(), "labels on a virtual thread");
                threads.submit(ApiTest::neighbour).get();
                return resumed();
            }
        };
        threads.submit(outer).get();
        Belay.stop();
        Pprof profile = new Pprof(Belay.dump("pprof"));
        Check.equal("[{}]", profile.labelsUnder("ApiTest.neighbour"), "a neighbour's labels");
        Check.equal("[{virtual=outer}]", profile.labelsUnder("ApiTest.resumed"), "the labels after a wait");
    }

    static void neighbour() { Work.allocate(); }
    static Object resumed() { Work.allocate(); return null; }
    static void nested() { work(); }
    static void outer() { work(); }
    static void unlabelled() { work(); }
    static void largest() { work(); }

    private static void work() {
        Work.burn();
        Work.allocate();
    }

    private static String filler(int length) {
        return String.join("", Collections.nCopies(length, "v"));
    }
}
