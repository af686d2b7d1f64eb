import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.ArchivedExecutionGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;

/**
 * Runs the function of quiet_auctions.cc on a sample into files, warms the JVM on that sample, and prints the seconds
 * of each timed run. Arguments, with folders as SQL strings: the sample, the output, the bids, the runs, settings.
 */
final class TimeProcess {
  private static final String NOWHERE = "'connector' = 'blackhole'";
  private static final int WARMING_SECONDS = 10;

  private TimeProcess() {}

  public static void main(String[] arguments) throws Exception {
    Configuration settings = LocalCluster.settingsOf(arguments, 4);
    MiniCluster cluster = LocalCluster.start(settings);
    try {
      run(cluster, settings, arguments[0], "'connector' = 'filesystem', 'format' = 'json', 'path' = " + arguments[1]);
      for (double warmed = 0; warmed < WARMING_SECONDS;) {
        warmed += run(cluster, settings, arguments[0], NOWHERE);
      }
      for (int left = Integer.parseInt(arguments[3]); left > 0; left--) {
        System.out.println(run(cluster, settings, arguments[2], NOWHERE));
      }
    } finally {
      cluster.close();
    }
    System.exit(0);
  }

  /** Returns the seconds from its first running task. The tables parse only the fields that are used. */
  private static double run(MiniCluster cluster, Configuration settings, String bids, String sink) throws Exception {
    StreamTableEnvironment tables = StreamTableEnvironment.create(new StreamExecutionEnvironment(settings));
    tables.executeSql("CREATE TABLE bid (auction BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), "
        + "WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND) "
        + "WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = " + bids + ")");
    tables.executeSql("CREATE TABLE outcomes (auction BIGINT, bids BIGINT, highest BIGINT) WITH (" + sink + ")");
    DataStream<Row> outcomes = tables.toDataStream(tables.from("bid"))
        .map(bid -> Tuple2.of((Long) bid.getField(0), (Long) bid.getField(1)),
            Types.<Tuple2<Long, Long>>TUPLE(Types.LONG, Types.LONG))
        .keyBy(bid -> bid.f0, Types.LONG)
        .process(new QuietAuctions(), Types.ROW(Types.LONG, Types.LONG, Types.LONG));
    JobID job = tables.fromDataStream(outcomes).executeInsert("outcomes").getJobClient().orElseThrow().getJobID();
    cluster.requestJobResult(job).get().toJobExecutionResult(null);
    ArchivedExecutionGraph ended = cluster.getArchivedExecutionGraph(job).get();
    long began = StreamSupport.stream(ended.getAllExecutionVertices().spliterator(), false)
        .mapToLong(task -> task.getStateTimestamp(ExecutionState.RUNNING)).min().orElseThrow();
    return (ended.getStatusTimestamp(JobStatus.FINISHED) - began) / 1e3;
  }

  /** A bid is its auction and its price. The state is the bids, the highest price and the last time. */
  private static final class QuietAuctions extends KeyedProcessFunction<Long, Tuple2<Long, Long>, Row> {
    private static final long serialVersionUID = 1;
    private static final long QUIET_MILLIS = 10_000;
    private transient ValueState<Tuple3<Long, Long, Long>> state;

    @Override
    public void open(OpenContext context) {
      state = getRuntimeContext().getState(
          new ValueStateDescriptor<>("bidding", Types.TUPLE(Types.LONG, Types.LONG, Types.LONG)));
    }

    @Override
    public void processElement(Tuple2<Long, Long> bid, Context context, Collector<Row> out) throws Exception {
      Tuple3<Long, Long, Long> bidding = state.value();
      if (bidding == null) {
        bidding = Tuple3.of(0L, 0L, 0L);
        context.timerService().registerEventTimeTimer(context.timestamp() + QUIET_MILLIS);
      }
      bidding.setFields(bidding.f0 + 1, Math.max(bidding.f1, bid.f1), Math.max(bidding.f2, context.timestamp()));
      state.update(bidding);
    }

    @Override
    public void onTimer(long due, OnTimerContext context, Collector<Row> out) throws Exception {
      Tuple3<Long, Long, Long> bidding = state.value();
      if (bidding.f2 + QUIET_MILLIS > due) {
        context.timerService().registerEventTimeTimer(bidding.f2 + QUIET_MILLIS);
      } else {
        out.collect(Row.of(context.getCurrentKey(), bidding.f0, bidding.f1));
        state.clear();
      }
    }
  }
}
