/* An MPI job with no GPU. Rank 2 has three times as long to compute. Each rank prints how long it
 * spent on that, in nanoseconds. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    double spent = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        nvtxRangePushA("step");
        nvtxRangePushA("compute"); /* the call site */
        double start = MPI_Wtime();
        usleep(rank == 2 ? 60000 : 20000);
        spent += MPI_Wtime() - start;
        nvtxRangePop();
        nvtxRangePushA("MPI_Barrier");
        MPI_Barrier(MPI_COMM_WORLD);
        nvtxRangePop();
        nvtxRangePop();
    }
    printf("%d %.0f\n", rank, spent * 1e9);
    return MPI_Finalize();
}
