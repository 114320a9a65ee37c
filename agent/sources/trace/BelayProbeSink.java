/** Outside java.base, since the JVM prints a warning when a native method in it is bound (JDK-8238460). */
final class BelayProbeSink extends BelayProbe {
    @Override
    protected native long record(int method, long start, long length, int shift);
}
