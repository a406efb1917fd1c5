// The correlation of every pair of columns in a table, as a textbook would write it.
// Usage: correlate [ROWS [COLUMNS]]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Each column follows the one before it, with noise.
static void measure(int rows, int columns, double table[rows][columns]) {
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            table[row][column] = drand48() + (column ? table[row][column - 1] / 2 : 0);
}

// Gives a column the mean 0 and the length 1.
static void normalise(int rows, int columns, double table[rows][columns], int column) {
    double sum = 0, squares = 0;
    for (int row = 0; row < rows; row++) {
        sum += table[row][column];
        squares += table[row][column] * table[row][column];
    }
    double mean = sum / rows, length = sqrt(squares - sum * mean);
    for (int row = 0; row < rows; row++)
        table[row][column] = (table[row][column] - mean) / length;
}

static void correlate(int rows, int columns, double table[rows][columns],
                      double result[columns][columns]) {
#pragma omp parallel for
    for (int a = 0; a < columns; a++) {
        for (int b = a; b < columns; b++) {
            double sum = 0;
            for (int row = 0; row < rows; row++)
                sum += table[row][a] * table[row][b];
            result[a][b] = result[b][a] = sum;
        }
    }
}

int main(int argc, char **argv) {
    int rows = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
    int columns = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1000;
    if (rows < 2 || columns < 2)
        return 2;
    double(*table)[columns] = calloc((size_t)rows + (size_t)columns, sizeof *table);
    if (!table)
        return 1;
    double(*result)[columns] = table + rows;
    measure(rows, columns, table);
    for (int column = 0; column < columns; column++)
        normalise(rows, columns, table, column);
    correlate(rows, columns, table, result);
    printf("neighbouring columns correlate by %.2f\n", result[columns - 2][columns - 1]);
    free(table);
}
