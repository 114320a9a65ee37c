package belay;

/** A time in which one thread's samples belong to a span: see {@link Span#enter}. */
public final class SpanScope implements AutoCloseable {
    static final SpanScope IDLE = new SpanScope(null, null, null);
    private static final int DEEPEST = 64;  // Scopes that are never closed must not pile up.
    private static final ThreadLocal<SpanScope> innermost = new ThreadLocal<>();

    private final Span span;
    private final Thread thread;
    private final SpanScope outer;
    private final int depth;
    private final Labels labelsOutside;
    long key;  // The library's, for the thread.
    private volatile boolean closed;

    private SpanScope(Span span, Thread thread, SpanScope outer) {
        this.span = span;
        this.thread = thread;
        this.outer = outer == null || outer.depth == DEEPEST ? null : outer;
        depth = this.outer == null ? 1 : outer.depth + 1;
        labelsOutside = thread == null ? null : Labels.innermost();
        key = thread == null ? 0 : SpanPort.virtualKey(thread);
    }

    /** For a new span, which takes the place of all that this thread was in. The caller attaches it. */
    static SpanScope first(Span span) {
        SpanScope scope = new SpanScope(span, Thread.currentThread(), null);
        innermost.set(scope);
        return scope;
    }

    static SpanScope nested(Span span) {
        SpanScope scope = new SpanScope(span, Thread.currentThread(), innermost.get());
        innermost.set(scope);
        scope.show();
        return scope;
    }

    static void leaveAll() {
        SpanScope scope = innermost.get();
        if (scope == null) return;
        innermost.set(null);
        SpanPort.detach(scope.key, true, 0);
    }

    /** The thread's scopes of {@link Labels} have changed. */
    static void relabel() {
        SpanScope scope = innermost.get();
        if (scope != null) scope.show();
    }

    /** Puts the thread back in the span that it was in before, if any. Closing it again does nothing. */
    @Override
    public void close() {
        if (thread == null || closed) return;
        closed = true;
        if (thread != Thread.currentThread()) {
            if (span.strand != 0 && key != 0) SpanPort.detach(key, false, span.strand);
            return;
        }
        SpanScope open = innermost.get();
        while (open != null && open != this) open = open.outer;
        if (open == null) return;  // Another span has started here since.
        do open = open.outer;
        while (open != null && open.closed);
        if (open == null) {
            leaveAll();
        } else {
            innermost.set(open);
            open.show();
        }
    }

    /** For a span that ends, which the library then detaches. True if this is the calling thread's scope. */
    boolean forget() {
        if (thread != Thread.currentThread()) return false;
        if (innermost.get() == this) innermost.set(null);
        return true;
    }

    /** Returns the strand, which is fresh if the span has none yet. */
    int attach(byte[] labels) {
        long both = SpanPort.attach(thread, Math.min(key, 0), span.strand, span.start, labels, labels.length,
                span.traceHigh, span.traceLow, span.spanId);
        if (key == 0) key = both >>> 32;
        return (int) both;
    }

    byte[] labels(Labels inForce) {
        SpanLabels all = span.labels.among(labelsOutside, inForce);
        if (all.cut && all != span.labels && !span.labels.cut) SpanPort.countCut();
        return all.encoded;
    }

    private void show() {
        if (inForce()) attach(labels(Labels.innermost()));
        // Asked again, since another thread may have ended the span or closed this meanwhile.
        if (!inForce()) SpanPort.detach(key, true, 0);
    }

    private boolean inForce() {
        return !closed && span.isActive();
    }
}
