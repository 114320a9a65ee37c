package belay;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * A scope in which the current thread's samples carry labels.
 *
 * <pre>{@code
 * try (Labels labels = Labels.of("route", "/cart", "tenant", tenant)) {
 *     handle(request);
 * }
 * }</pre>
 *
 * <p>Scopes nest: an inner one adds to the labels in force, and overrides those with the same key. They
 * nest with a {@link Span} in the same way, and follow a virtual thread from carrier to carrier.
 */
public final class Labels implements AutoCloseable {
    /** The most that a thread's labels may take: each key and value in UTF-8, plus one byte for each. */
    public static final int MAX_BYTES = 256;

    private static final byte[] NONE = {};
    private static final ThreadLocal<Labels> innermost = new ThreadLocal<>();
    private static boolean used;  // A thread sees its own write, which is all that it needs.

    private final Thread owner = Thread.currentThread();
    private final Labels outer;
    private final String[] keysAndValues;
    // Sorted, so that equal labels have one encoding and their samples merge.
    private final Map<String, String> labels = new TreeMap<>();
    private final byte[] encoded;
    private boolean active;
    private boolean closed;

    private Labels(Labels outer, String[] keysAndValues) {
        if (keysAndValues.length % 2 != 0) throw new IllegalArgumentException("The last label has no value");
        this.outer = outer;
        this.keysAndValues = keysAndValues.clone();
        if (outer != null) labels.putAll(outer.labels);
        for (int i = 0; i < keysAndValues.length; i += 2) {
            String key = checked(keysAndValues[i]);
            if (key.isEmpty()) throw new IllegalArgumentException("A label's key is empty");
            labels.put(key, checked(keysAndValues[i + 1]));
        }
        encoded = encode(labels);
        if (encoded.length > MAX_BYTES) {
            throw new IllegalArgumentException("The labels " + labels.keySet() + " take " + encoded.length
                    + " bytes, and a thread's may take at most " + MAX_BYTES);
        }
    }

    /**
     * Opens a scope, given keys and values in turn. It can be opened before profiling starts.
     *
     * @throws IllegalArgumentException if the labels in force would exceed {@link #MAX_BYTES}, a key is
     *     empty or lacks its value, or a string holds a NUL. The labels in force are then unchanged.
     */
    public static Labels of(String... keysAndValues) {
        Labels scope = new Labels(innermost.get(), keysAndValues);
        Natives.link();
        if (!used) used = true;
        innermost.set(scope);
        scope.active = Natives.setThreadLabels(scope.encoded);
        SpanScope.relabel();
        return scope;
    }

    /** False once closed, and when too many threads had labels as it was opened. */
    public boolean isActive() {
        return active && !closed;
    }

    /**
     * Ends this scope and any still open inside it. Closing it again does nothing.
     *
     * @throws IllegalStateException if another thread opened it
     */
    @Override
    public void close() {
        if (Thread.currentThread() != owner) {
            throw new IllegalStateException("These labels belong to the thread " + owner.getName());
        }
        if (closed) return;
        for (Labels scope = innermost.get(); scope != outer; scope = scope.outer) scope.closed = true;
        innermost.set(outer);
        Natives.setThreadLabels(outer == null ? NONE : outer.encoded);
        SpanScope.relabel();
    }

    static Labels innermost() {
        return used ? innermost.get() : null;
    }

    Map<String, String> inForce() {
        return labels;
    }

    /** Puts those of the labels in force that came from scopes opened after `earlier`. */
    void putThoseSince(Labels earlier, Map<String, String> into) {
        while (earlier != null && earlier.closed) earlier = earlier.outer;
        for (Labels scope = this; scope != earlier; scope = scope.outer) {
            String[] own = scope.keysAndValues;
            for (int i = 0; i < own.length; i += 2) into.put(own[i], labels.get(own[i]));
        }
    }

    private static String checked(String text) {
        if (Objects.requireNonNull(text, "A label's key or value is null").indexOf('\0') >= 0) {
            throw new IllegalArgumentException("A label's key or value holds a NUL character");
        }
        return text;
    }

    static byte[] encode(Map<String, String> labels) {
        StringBuilder text = new StringBuilder();
        labels.forEach((key, value) -> text.append(key).append('\0').append(value).append('\0'));
        return text.toString().getBytes(StandardCharsets.UTF_8);
    }
}
