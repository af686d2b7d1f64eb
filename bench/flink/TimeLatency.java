import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;

/**
 * Sends paced rows through a shuffle, and prints the median, the 99th percentile and the longest of the milliseconds
 * from when each was due. Arguments: rows a second, rows, the rows that only warm up, settings.
 */
@SuppressWarnings("deprecation")
final class TimeLatency {
  private static final int KEYS = 1000;
  // The sinks run in this JVM, and each row has a place of its own.
  private static long[] nanos;

  private TimeLatency() {}

  public static void main(String[] arguments) throws Exception {
    nanos = new long[Integer.parseInt(arguments[1])];
    Configuration settings = LocalCluster.settingsOf(arguments, 3);
    MiniCluster cluster = LocalCluster.start(settings);
    try {
      StreamExecutionEnvironment job = new StreamExecutionEnvironment(settings);
      job.addSource(new Paced(1_000_000_000L / Long.parseLong(arguments[0])), Types.TUPLE(Types.INT, Types.LONG))
          .keyBy(row -> row.f0 % KEYS, Types.INT)
          .addSink(new Stopwatch());
      cluster.requestJobResult(job.executeAsync().getJobID()).get().toJobExecutionResult(null);
    } finally {
      cluster.close();
    }
    long[] warm = Arrays.stream(nanos).skip(Long.parseLong(arguments[2])).sorted().toArray();
    for (double share : new double[] {0.5, 0.99, 1}) {
      System.out.println(warm[(int) (share * (warm.length - 1))] / 1e6);
    }
    System.exit(0);
  }

  private record Paced(long step) implements SourceFunction<Tuple2<Integer, Long>> {
    @Override
    public void run(SourceContext<Tuple2<Integer, Long>> context) {
      long due = System.nanoTime();
      for (int row = 0; row < nanos.length; row++, due += step) {
        while (System.nanoTime() < due) {
          LockSupport.parkNanos(due - System.nanoTime());
        }
        synchronized (context.getCheckpointLock()) {
          context.collect(Tuple2.of(row, due));
        }
      }
    }

    @Override
    public void cancel() {}
  }

  private record Stopwatch() implements SinkFunction<Tuple2<Integer, Long>> {
    @Override
    public void invoke(Tuple2<Integer, Long> row, Context context) {
      nanos[row.f0] = System.nanoTime() - row.f1;
    }
  }
}
