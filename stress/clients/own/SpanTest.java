import belay.Belay;
import belay.Labels;
import belay.Span;
import belay.SpanScope;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** belay.Span. Each numbered method allocates, and its samples must have exactly the labels expected. */
final class SpanTest {
    private static final ExecutorService other = Executors.newSingleThreadExecutor();
    private static volatile Object kept;

    static void run() throws Exception {
        try {
            Check.that(!Span.start("idle").isActive(), "no span without a session");
            nests();
            changesThreads();
            cutsBadValues();
            outlastsRestarts();
            servesEveryLoader();
        } finally {
            other.shutdown();
        }
    }

    static void nests() throws Exception {
        Belay.start("alloc=64k", "span=0");
        try (Labels outer = Labels.of("a", "outer", "b", "outer")) {
            try (Span span = Span.traced("GET /é", "0af7651916cd43dd8448eb211c80319c", "B7AD6B7169203331", "a", "own")) {
                first();
                try (Labels inner = Labels.of("b", "inner", "c", "inner")) {
                    second();
                    try (Labels innermost = Labels.of("a", "inner")) {
                        third();
                    }
                }
                fourth();
            }
            fifth();
        }
        sixth();
        String span = ", span=GET /é, span_id=b7ad6b7169203331, trace_id=0af7651916cd43dd8448eb211c80319c";
        expect("a=own, b=outer" + span, "a=own, b=inner, c=inner" + span, "a=inner, b=inner, c=inner" + span,
                "a=own, b=outer" + span, "a=outer, b=outer", "");
        String otlp = new String(Belay.dump("otlp"), StandardCharsets.ISO_8859_1);
        Check.that(otlp.contains(bytesOf(0x0af7651916cd43ddL) + bytesOf(0x8448eb211c80319cL)), "the trace id");
        Check.that(otlp.contains(bytesOf(0xb7ad6b7169203331L)), "the span id");
    }

    static void changesThreads() throws Exception {
        Belay.start("alloc=64k");
        long began = System.nanoTime();
        Span superseded = Span.start("superseded");
        Span next = Span.start("next");
        other.submit(superseded::close).get();
        first();
        other.submit(() -> {
            try (SpanScope scope = next.enter()) {
                second();
            }
            third();
        }).get();
        try (SpanScope aside = Span.NONE.enter()) {
            third();
        }
        fourth();
        other.submit(next::close).get();
        fifth();
        next.close();
        superseded.close();
        Span left = Span.start("left");
        left.leave();
        sixth();
        left.close();
        long most = 3 * (System.nanoTime() - began) / 1_000_000;
        expect("span=next", "span=next", "", "span=next", "", "");
        Check.equal(3L, metric("spans_ended"), "spans that ended");
        Check.equal(1L, metric("spans_superseded"), "superseded spans");
        Check.that(metric("spans_ended_ms") > 0 && metric("spans_ended_ms") <= most, "their length");
    }

    static void cutsBadValues() throws Exception {
        Belay.start("alloc=64k");
        try (Span span = Span.start(repeat("n", 100_000))) {
            first();
        }
        try (Span span = Span.start("long", "id", "7", "url", "x" + repeat("🧗", 500))) {
            second();
        }
        try (Span span = Span.start(null, null, "v", "k", null, "", "v", "nul", "a\0b", "span", "x", "odd")) {
            third();
        }
        try (Span span = Span.traced("ids", "xyz", null, (String[]) null)) {
            fourth();
        }
        try (Labels full = Labels.of(repeat("k", 254), ""); Span span = Span.start("crowded")) {
            fifth();
        }
        try (Span span = Span.start(repeat("n", 250))) {
            sixth();
        }
        expect("span=" + repeat("n", 240), "id=7, span=long, url=x" + repeat("🧗", 55), "nul=a, span=unnamed",
                "span=ids", "span=crowded", "span=" + repeat("n", 250));
        Check.equal(5L, metric("spans_cut"), "spans that were cut");
        Check.contains(Check.text(Belay.dump("summary")), "! Spans with a name, label or id that was cut or dropped: 5");
    }

    // A request that starts between sessions has no span, and must not inherit one that never ended.
    static void outlastsRestarts() throws Exception {
        Belay.start("alloc=64k");
        Span.start("never ends");
        other.submit(() -> Span.start("never ends")).get();
        Belay.stop();
        Belay.start("alloc=64k");
        first();
        Belay.stop();
        Span.start("unseen");
        Belay.execute("resume,alloc=64k");
        second();
        Belay.stop();
        Span.start("unseen");
        Thread.sleep(1100);
        Span.start("unseen");
        Belay.execute("resume,alloc=64k");
        other.submit(SpanTest::third).get();
        other.submit(() -> {
            try (Labels labels = Labels.of("k", "v")) {
                fourth();
            }
        }).get();
        expect("span=never ends", "", "", "k=v");
    }

    static void servesEveryLoader() throws Exception {
        Belay.start("alloc=64k");
        URL jar = Span.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar}, null);
                AutoCloseable span = (AutoCloseable) loader.loadClass("belay.Span")
                        .getMethod("start", String.class, String[].class).invoke(null, "apart", new String[0])) {
            first();
        }
        second();
        expect("span=apart", "");
    }

    private static void expect(String... labels) throws Exception {
        Belay.stop();
        Pprof profile = new Pprof(Belay.dump("pprof", "event=alloc"));
        String[] methods = {"first", "second", "third", "fourth", "fifth", "sixth"};
        for (int i = 0; i < labels.length; i++) {
            Check.equal("[{" + labels[i] + "}]", profile.labelsUnder("SpanTest." + methods[i]), methods[i]);
        }
    }

    private static long metric(String name) {
        return Long.parseLong(Belay.execute("metrics").split("\n" + name + " ")[1].split("\n")[0]);
    }

    private static String bytesOf(long value) {
        return new String(ByteBuffer.allocate(8).putLong(value).array(), StandardCharsets.ISO_8859_1);
    }

    private static String repeat(String text, int times) {
        return String.join("", Collections.nCopies(times, text));
    }

    private static void allocate() {
        for (int i = 0; i < 512; i++) kept = new byte[64 << 10];
    }

    static void first() { allocate(); }
    static void second() { allocate(); }
    static void third() { allocate(); }
    static void fourth() { allocate(); }
    static void fifth() { allocate(); }
    static void sixth() { allocate(); }
}
