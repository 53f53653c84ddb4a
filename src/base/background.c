#include "base/background.h"

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *serve(void *argument)
{
    struct background *background = argument;
    for (uint64_t job = 0; take(&background->asked), !background->is_stopping; job++) {
        background->run(background->context, job);
        sem_post(&background->done);
    }
    return NULL;
}

bool background_start(struct background *background, void (*run)(void *context, uint64_t job),
                      void *context)
{
    *background = (struct background){run, context};
    sem_init(&background->asked, 0, 0);
    sem_init(&background->done, 0, 0);
    return background->is_running =
               pthread_create(&background->thread, NULL, serve, background) == 0;
}

void background_ask(struct background *background)
{
    background->asked_count++;
    sem_post(&background->asked);
}

void background_wait(struct background *background, uint64_t count)
{
    for (; background->asked_count - background->awaited_count > count; background->awaited_count++)
        take(&background->done);
}

void background_stop(struct background *background)
{
    if (!background->is_running)
        return;
    background_wait(background, 0);
    background->is_stopping = true;
    sem_post(&background->asked);
    pthread_join(background->thread, NULL);
    background->is_running = false;
}
